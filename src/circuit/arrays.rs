//! How the top module's ports are indexed, from slang's syntax tree.
//!
//! Yosys flattens an array into one vector and forgets its direction. Element 0 of `req[N]` is then the highest bit,
//! and element 0 of `[N-1:0] gnt` the lowest, so pairing them by position would pair the wrong processes.

use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::Value;

/// The left and the right bound of each port's outermost dimension.
pub type Bounds = FxHashMap<String, (i64, i64)>;

#[derive(Deserialize, Default)]
#[serde(default)]
struct Symbol {
    name: String,
    kind: String,
    #[serde(rename = "type", alias = "target")]
    meaning: Value,
    addr: u64,
    members: Vec<Symbol>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Unit {
    members: Vec<Symbol>,
    body: Symbol,
}

#[derive(Deserialize)]
struct Root {
    members: Vec<Unit>,
}

/// From a type such as `logic[7:0]$[0:3]`, in which `$` starts the unpacked dimensions, or `1669 pkg::name`.
fn outermost<'a>(mut text: &'a str, names: &[&'a Symbol]) -> Option<(i64, i64)> {
    for _ in 0..=names.len() {
        let tail = text.rsplit('}').next()?;
        if let Some((_, bounds)) = tail.split_once("$[").or(tail.split_once('[')) {
            let (left, right) = bounds.split(']').next()?.split_once(':')?;
            return left.parse().ok().zip(right.parse().ok());
        }
        let (address, path) = text.split_once(' ')?;
        let address: u64 = address.parse().ok()?;
        let is_parameter =
            |symbol: &Symbol| symbol.kind == "TypeParameter" && path.rsplit('.').next() == Some(&symbol.name);
        let named =
            names.iter().find(|symbol| symbol.addr == address).or(names.iter().find(|symbol| is_parameter(symbol)))?;
        text = named.meaning.as_str()?;
    }
    None
}

pub fn port_bounds(tree: &[u8]) -> serde_json::Result<Bounds> {
    let root = Root::deserialize(&mut serde_json::Deserializer::from_slice(tree))?;
    let outer = || root.members.iter().flat_map(|unit| unit.members.iter().chain(&unit.body.members));
    let symbols = outer().chain(outer().flat_map(|symbol| &symbol.members));
    let names: Vec<&Symbol> = symbols.filter(|symbol| symbol.kind.starts_with("Type")).collect();
    let bounds = |port: &Symbol| Some((port.name.clone(), outermost(port.meaning.as_str()?, &names)?));
    Ok(outer().filter(|symbol| symbol.kind == "Port").filter_map(bounds).collect())
}

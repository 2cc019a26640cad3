//! The top module's parameters, and how its ports are indexed, from slang's syntax tree.
//!
//! Yosys flattens an array into one vector and forgets its direction. Element 0 of `req[N]` is then the highest bit,
//! and element 0 of `[N-1:0] gnt` the lowest, so pairing them by position would pair the wrong processes.

use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::Value;

use super::json::unreadable;
use super::script::constant;
use crate::diagnostic::Diagnostic;

#[derive(Default)]
pub struct Top {
    pub name: String,
    pub parameters: Vec<String>,
    pub locals: Vec<String>,
    /// Of the parameters that are numbers, as Verilog constants.
    pub values: FxHashMap<String, String>,
    /// In the order of their declaration, which slang's cells forget.
    pub ports: Vec<String>,
    /// The left and the right bound of each port's outermost dimension.
    pub bounds: FxHashMap<String, (i64, i64)>,
    /// The ports whose outermost dimension is unpacked.
    pub unpacked: Vec<String>,
    /// Its reader does not say whether a port of a named type is an array.
    pub may_hide_arrays: bool,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Symbol {
    name: String,
    kind: String,
    #[serde(rename = "type", alias = "target")]
    meaning: Value,
    value: Value,
    addr: u64,
    #[serde(rename = "isLocal")]
    is_local: bool,
    members: Vec<Symbol>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Unit {
    name: String,
    kind: String,
    members: Vec<Symbol>,
    body: Symbol,
}

#[derive(Deserialize)]
struct Root {
    members: Vec<Unit>,
}

/// The bounds, and whether they are unpacked, from a type such as `logic[7:0]$[0:3]`, in which `$` starts the unpacked dimensions, or `1669 pkg::name`.
fn outermost<'a>(mut text: &'a str, names: &[&'a Symbol]) -> Option<((i64, i64), bool)> {
    for _ in 0..=names.len() {
        let tail = text.rsplit('}').next()?;
        if let Some((_, bounds)) = tail.split_once("$[").or(tail.split_once('[')) {
            let (left, right) = bounds.split(']').next()?.split_once(':')?;
            return Some((left.parse().ok().zip(right.parse().ok())?, tail.contains("$[")));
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

impl Top {
    pub fn read(tree: &[u8]) -> Result<Top, Diagnostic> {
        let root = Root::deserialize(&mut serde_json::Deserializer::from_slice(tree)).map_err(unreadable)?;
        let outer = || root.members.iter().flat_map(|unit| unit.members.iter().chain(&unit.body.members));
        let symbols = outer().chain(outer().flat_map(|symbol| &symbol.members));
        let names: Vec<&Symbol> = symbols.filter(|symbol| symbol.kind.starts_with("Type")).collect();
        let mut top = Top::default();
        for unit in root.members.iter().filter(|unit| unit.kind == "Instance") {
            top.name = unit.name.clone();
            for Symbol { name, kind, meaning, value, is_local, .. } in &unit.body.members {
                match &**kind {
                    "Parameter" if *is_local => top.locals.push(name.clone()),
                    "Parameter" => {
                        top.parameters.push(name.clone());
                        top.values.extend(value.as_str().and_then(constant).map(|value| (name.clone(), value)));
                    }
                    "Port" => {
                        top.ports.push(name.clone());
                        if let Some((bounds, is_unpacked)) = meaning.as_str().and_then(|text| outermost(text, &names)) {
                            top.bounds.insert(name.clone(), bounds);
                            top.unpacked.extend(is_unpacked.then(|| name.clone()));
                        }
                    }
                    _ => {}
                }
            }
        }
        Ok(top)
    }
}

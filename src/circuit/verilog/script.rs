//! What Yosys is told to do. Every name in a script is one plain word, so that nothing can break out of it.

use std::collections::BTreeMap;

use super::json::{CHECKS, MEMORY, REGISTER, REGISTERS};
use super::operators::OPERATORS;
use super::rtlil::ASYNCHRONOUS;
use super::tokens::is_identifier;
use crate::define::Define;

pub const RESULT: &str = "design.json";
/// The design as a reader has elaborated it.
pub const ELABORATED: &str = "design.il";
pub const PRELUDE: &str = "prelude.v";
/// It sets the parameters: as slang's arguments, or as a module with an instance of the top.
pub const OVERRIDES: &str = "overrides";
pub const MOST_TURNS: usize = 1_000_000;
/// Of a loop whose end may depend on a signal, since slang never finds such an end.
pub const MOST_OPEN_TURNS: usize = 5_000;
const WRAPPER: &str = "ptxc_wrapper";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reader {
    /// Yosys's own, which knows Verilog and a little SystemVerilog.
    Classic,
    Slang,
}

/// How much of the text is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum View {
    /// Also what is hidden from synthesis, or shown only to formal tools.
    Simulation,
    Synthesis,
    WithoutChecks,
}

pub fn staged_name(unit: usize) -> String {
    format!("source{unit}.v")
}

/// A value of `-D` as a Verilog constant, if it is a number, a name or a string.
pub fn constant(value: &str) -> Option<String> {
    let is_plain = |text: &str| !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let is_based = |(size, rest): (&str, &str)| (size.is_empty() || size.parse::<u16>().is_ok()) && is_plain(rest);
    let is_real = |(whole, part): (&str, &str)| whole.parse::<i64>().is_ok() && part.parse::<u64>().is_ok();
    match (value.trim(), value.trim().parse::<i64>()) {
        ("true", _) => Some("1".to_owned()),
        ("false", _) => Some("0".to_owned()),
        (_, Ok(number)) => Some(match i32::try_from(number) {
            Ok(natural) if natural >= 0 => natural.to_string(),
            Ok(small) => format!("32'sh{small:x}"),
            Err(_) => format!("64'sh{number:x}"),
        }),
        (text, _) if text.split_once('\'').is_some_and(is_based) || text.split_once('.').is_some_and(is_real) => {
            Some(text.to_owned())
        }
        (text, _) if text.split("::").all(|name| is_identifier(name) && is_plain(name)) => Some(text.to_owned()),
        (text, _) => {
            let escape =
                |byte: u8| if byte.is_ascii_alphanumeric() { char::from(byte).into() } else { format!("\\{byte:03o}") };
            Some(format!("\"{}\"", text.strip_prefix('"')?.strip_suffix('"')?.bytes().map(escape).collect::<String>()))
        }
    }
}

pub fn can_be_set(parameter: &str) -> bool {
    is_identifier(parameter) && !parameter.contains('$')
}

/// The last value that is given for each of these names.
pub fn overrides(defines: &[Define], names: &[String]) -> Vec<(String, String)> {
    let plain = names.iter().filter(|name| can_be_set(name));
    let value = |name: &String| constant(&defines.iter().rfind(|define| define.name == *name)?.value);
    let values: BTreeMap<String, String> = plain.filter_map(|name| Some((name.clone(), value(name)?))).collect();
    values.into_iter().collect()
}

pub struct Job<'a> {
    pub reader: Reader,
    pub view: View,
    /// How many files there are.
    pub units: usize,
    /// Without one, slang finds it, and the other reader only parses.
    pub top: Option<&'a str>,
    pub parameters: &'a [(String, String)],
    /// Whether slang may make memories, which take every address for a natural number.
    pub has_memories: bool,
    /// How far slang unrolls a loop, with those inside it.
    pub most_turns: usize,
    /// Instances stay modules, and some may have no source.
    pub keeps_hierarchy: bool,
}

impl Job<'_> {
    /// Yosys's own way of setting a parameter loses its sign.
    pub fn overrides(&self) -> String {
        let parameters = self.parameters.iter();
        if self.reader == Reader::Slang {
            let quoted = |value: &str| value.replace('\\', r"\\").replace('"', "\\\"");
            return parameters.map(|(name, value)| format!("-G \"{name}={}\"\n", quoted(value))).collect();
        }
        let values: Vec<String> = parameters.map(|(name, value)| format!(".{name}({value})")).collect();
        format!("module {WRAPPER}; {} #({}) dut(); endmodule\n", self.top.unwrap_or_default(), values.join(", "))
    }

    fn inputs(&self) -> String {
        (0..self.units).map(staged_name).collect::<Vec<_>>().join(" ")
    }

    fn read_with_slang(&self) -> String {
        let view = if self.view == View::WithoutChecks { "--ignore-assertions" } else { "" };
        let memories = if self.has_memories { "" } else { "--no-implicit-memories" };
        let hierarchy = if self.keeps_hierarchy { "--keep-hierarchy" } else { "" };
        let top = self.top.map(|top| format!("--top {top}")).unwrap_or_default();
        format!(
            "read_slang -j 1 --dump-ast --no-proc --single-unit --allow-use-before-declare --relax-enum-conversions \
             -Wno-index-oob -Wno-range-oob -Wno-range-width-oob --ignore-timing --unroll-limit {} \
             --allow-toplevel-iface-ports --allow-hierarchical-const \
             --error-limit 1000 {view} {memories} {hierarchy} {top} \
             -f {OVERRIDES} {PRELUDE} {}",
            self.most_turns,
            self.inputs()
        )
    }

    /// It writes [`ELABORATED`], unless it only parses.
    pub fn script(&self) -> String {
        let view = if self.view == View::Simulation { "-formal" } else { "" };
        let read = format!("read_verilog -defer -noblackbox -sv {view}");
        let check = if self.keeps_hierarchy { "" } else { "-check" };
        let elaborate = match self.top {
            _ if self.reader == Reader::Slang => self.read_with_slang(),
            None => return format!("{read} -dump_ast1 -no_dump_ptr {}\n", self.inputs()),
            Some(top) if self.parameters.is_empty() => {
                format!("{read} {}\nhierarchy {check} -top {top}\nrename -top {top}", self.inputs())
            }
            Some(top) => format!(
                "{read} {} {OVERRIDES}\nhierarchy {check} -top {WRAPPER}\n\
                 setattr -mod -set top 1 {WRAPPER}/dut %M\ndelete {WRAPPER}\nrename -top {top}",
                self.inputs()
            ),
        };
        format!("{elaborate}\nwrite_rtlil {ELABORATED}\n")
    }
}

/// From [`ELABORATED`] to [`RESULT`].
pub fn flattening(view: View) -> String {
    let known = [OPERATORS, REGISTERS, CHECKS, MEMORY].into_iter().flat_map(|kinds| kinds.split(' '));
    let others: String = known.map(|kind| format!(" t:{kind} %d")).collect();
    let unwanted = if view == View::WithoutChecks { "" } else { "-cover" };
    // Optimising would take an x for whatever value suits it.
    format!(
        "read_rtlil {ELABORATED}\nproc_clean\nproc_rmdead\nproc_prune\nproc_init\nproc_arst a:{ASYNCHRONOUS}\n\
         proc_mux\nproc_dlatch\nproc_dff\nproc_memwr\nproc_clean\n\
         setattr -set {REGISTER} 1 t:$*ff* t:$*latch* %u %co1:+[Q] w:* %i\nflatten\n\
         chformal {unwanted} -remove\ndelete t:$print t:$scopeinfo\nopt_clean\nmemory_collect\ndffunmap\n\
         techmap t:*{others}\nopt_clean\nwrite_json {RESULT}\n"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parameter_values_are_one_word() {
        let words = ["8", "-1", "true", "4'b1010", "\"A; B\"", "p::RR", "0.5", "1; shell", "1/2", "4'b1 x", "a$b"]
            .map(|value| constant(value).unwrap_or_default());
        let expected = ["8", "32'shffffffff", "1", "4'b1010", r#""A\073\040B""#, "p::RR", "0.5", "", "", "", ""];
        assert_eq!(words, expected);
    }
}

//! What must be known about Verilog before Yosys runs, and the script that it runs.

use logos::Logos;
use rustc_hash::FxHashSet;

use super::cells::REGISTERS;
use super::operators::OPERATORS;
use super::ports::abridge;
use crate::diagnostic::{Diagnostic, closest};

#[derive(Logos, Clone, Copy, PartialEq)]
enum Token {
    #[regex(r"\s+")]
    #[regex(r"//[^\n]*", allow_greedy = true)]
    #[regex(r"/\*[^*]*\*+([^/*][^*]*\*+)*/")]
    Blank,
    #[regex(r#""([^"\\\n]|\\.)*""#)]
    Text,
    #[regex(r"[A-Za-z_`][A-Za-z0-9_$]*")]
    Word,
}

/// A module as far as its text shows it, with no macro expanded.
#[derive(Debug, Default)]
pub struct Module {
    pub name: String,
    pub parameters: Vec<String>,
    mentions: FxHashSet<String>,
}

/// The names that follow `parameter`: each is the last word before an `=` outside brackets.
fn parameters(tokens: &[&str]) -> Vec<String> {
    let (mut names, mut depth, mut name) = (Vec::new(), 0, None);
    // The depth of the open declaration.
    let mut declaring = None;
    for (at, &token) in tokens.iter().enumerate() {
        match token {
            "(" if at == 1 && tokens[0] == "#" => (depth, declaring) = (1, Some(1)),
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth -= 1,
            "parameter" => declaring = Some(depth),
            ";" | "localparam" => declaring = None,
            _ => {}
        }
        declaring = declaring.filter(|&declared| declared <= depth);
        match token {
            _ if declaring != Some(depth) => {}
            "parameter" | "," | "(" => name = Some(""),
            "=" => names.extend(name.take().map(str::to_owned)),
            word if word.starts_with(|c: char| c.is_alphabetic() || c == '_') => name = name.and(Some(word)),
            _ => {}
        }
    }
    names
}

fn tokens(text: &str) -> Vec<&str> {
    let tokens = Token::lexer(text).spanned().filter(|(token, _)| *token != Ok(Token::Blank));
    tokens.filter_map(|(_, span)| text.get(span)).collect()
}

/// The modules in a text and in the files that it includes itself, which `included` reads.
pub fn modules(text: &str, included: &dyn Fn(&str) -> Option<String>) -> Vec<Module> {
    let own = tokens(text);
    let is_file = |at: usize| at > 0 && own[at - 1] == "`include";
    let files: Vec<Option<String>> =
        (0..own.len()).map(|at| is_file(at).then(|| included(own[at].trim_matches('"'))).flatten()).collect();
    let tokens: Vec<&str> =
        own.iter().zip(&files).flat_map(|(&token, file)| file.as_deref().map_or(vec![token], tokens)).collect();
    let module = |tokens: &[&str]| {
        let mut rest = tokens.iter().copied().skip_while(|&token| ["automatic", "static"].contains(&token));
        let name = rest.next().filter(|name| is_identifier(name))?.to_owned();
        let body: Vec<&str> = rest.take_while(|&token| token != "endmodule").collect();
        let mentions = body.iter().filter(|&&token| token != name).map(|&token| token.to_owned()).collect();
        Some(Module { name, parameters: parameters(&body), mentions })
    };
    tokens.split(|token| ["module", "macromodule"].contains(token)).skip(1).filter_map(module).collect()
}

pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_$".contains(c))
}

/// The first of the `asked` that is there; with none asked, the one module of `own` that no other instantiates.
pub fn find_top(own: Vec<Module>, libraries: Vec<Module>, asked: &[String]) -> Result<Module, Diagnostic> {
    let own_count = own.len();
    let mut all: Vec<Module> = own.into_iter().chain(libraries).collect();
    let is_root = |module: &Module| all.iter().all(|other| !other.mentions.contains(&module.name));
    let mut roots: Vec<String> = all[..own_count].iter().filter(|m| is_root(m)).map(|m| m.name.clone()).collect();
    roots.dedup();
    let wanted = if asked.is_empty() && roots.len() == 1 { &roots } else { asked };
    if let Some(top) = all.iter().position(|module| wanted.contains(&module.name)) {
        return Ok(all.swap_remove(top));
    }
    let names: Vec<String> = all.into_iter().map(|module| module.name).collect();
    let Some(name) = asked.first() else {
        return Err(match roots.first().or(names.first()) {
            None => Diagnostic::error("E0640", "there is no module in the Verilog"),
            Some(first) => Diagnostic::error("E0640", "cannot tell which module is the top one")
                .note(format!("it could be {}", abridge(if roots.is_empty() { &names } else { &roots })))
                .help(format!("name it, as in `--top {first}`")),
        });
    };
    let error = Diagnostic::error("E0640", format!("`--top`: there is no module `{name}`"));
    Err(match closest(name, names.iter().map(String::as_str)) {
        Some(near) => error.help(format!("did you mean `{near}`?")),
        None if names.is_empty() => error,
        None => error.note(format!("the modules are {}", abridge(&names))),
    })
}

/// A value of `-D` as a Verilog constant that is one word in a script, if it is one.
pub fn constant(value: &str) -> Option<String> {
    let is_plain = |text: &str| !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let is_based = |(size, rest): (&str, &str)| size.parse::<u16>().is_ok() && is_plain(rest);
    match (value.trim(), value.trim().parse::<i64>()) {
        ("true", _) => Some("1".to_owned()),
        ("false", _) => Some("0".to_owned()),
        (_, Ok(number)) => Some(match i32::try_from(number) {
            Ok(small) => format!("32'sd{}", small as u32),
            Err(_) => format!("64'sd{}", number as u64),
        }),
        (text, _) if text.split_once('\'').is_some_and(is_based) => Some(text.to_owned()),
        // A string is the number that its bytes spell.
        (text, _) => text.strip_prefix('"')?.strip_suffix('"').filter(|text| !text.is_empty()).map(|text| {
            text.bytes().fold(format!("{}'h", 8 * text.len()), |number, byte| format!("{number}{byte:02x}"))
        }),
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reader {
    /// Yosys's own, which knows Verilog and a little SystemVerilog.
    Classic {
        system_verilog: bool,
    },
    Slang,
}

/// Every name in it is one plain word, so that nothing can break out of the script.
pub struct Job<'a> {
    pub files: &'a [String],
    pub include_folders: &'a [String],
    pub top: &'a str,
    pub parameters: &'a [(String, String)],
    pub result: &'a str,
}

impl Job<'_> {
    pub fn script(&self, reader: Reader) -> String {
        let Job { top, result, .. } = self;
        let files = self.files.join(" ");
        let includes: String = self.include_folders.iter().map(|folder| format!(" -I {folder}")).collect();
        let set = |flag: &str, between: char| -> String {
            self.parameters.iter().map(|(name, value)| format!(" {flag} {name}{between}{value}")).collect()
        };
        let read = match reader {
            Reader::Classic { system_verilog } => format!(
                "read_verilog -defer{}{includes} {files}\nhierarchy -check -top {top}{}\nrename -top {top}",
                if system_verilog { " -sv" } else { "" },
                set("-chparam", ' ')
            ),
            Reader::Slang => format!(
                "read_slang -j 1 --dump-ast --single-unit --allow-use-before-declare --ignore-assertions --ignore-timing \
                 --unroll-limit 1000000 --top {top}{}{includes} {files}",
                set("-G", '=')
            ),
        };
        let others: String =
            OPERATORS.split(' ').chain(REGISTERS.split(' ')).map(|kind| format!(" t:{kind} %d")).collect();
        format!(
            "{read}\nproc\nsetattr -mod -unset keep_hierarchy\nsetattr -unset keep_hierarchy\nflatten\nchformal -remove\n\
             delete t:$print t:$scopeinfo\nopt_clean\nmemory_collect\nmemory_map\ndffunmap\n\
             techmap t:*{others}\nopt_clean\nwrite_json {result}\n"
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_outline_finds_the_top_and_its_parameters() {
        let text = "// module commented;
            module top #(N = 4, parameter logic [W-1:0] MASK = N == 2 ? f(A, B) : 0, M = 2, localparam L = 3) (input a);
              parameter P = 1, Q = {2{P}}; /* parameter R = 1; */ localparam S = 1;
              inner #(.N(N)) u(); assign x = \"module\";
            endmodule : top
            module inner(); endmodule";
        let top = find_top(modules(text, &|_| None), Vec::new(), &[]).unwrap();
        assert_eq!((&*top.name, top.parameters), ("top", ["N", "MASK", "M", "P", "Q"].map(str::to_owned).to_vec()));
    }

    #[test]
    fn parameter_values_are_one_word() {
        let words = ["8", "-1", "true", "4'b1010", "\"A; B\"", "1; shell", "1/2", "4'b1 x"]
            .map(|value| constant(value).unwrap_or_default());
        assert_eq!(words, ["32'sd8", "32'sd4294967295", "1", "4'b1010", "32'h413b2042", "", "", ""]);
    }
}

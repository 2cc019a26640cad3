//! Users' names, made safe for formats with a narrow idea of a name.

use rustc_hash::FxHashSet;

/// Text that cannot end the comment or the line that it stands in.
pub fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// Hands out distinct ASCII identifiers.
pub struct Identifiers(FxHashSet<String>);

impl Identifiers {
    /// None of the words in `reserved` is handed out.
    pub fn avoiding(reserved: &str) -> Identifiers {
        Identifiers(reserved.split_whitespace().map(str::to_owned).collect())
    }

    /// `route[1,2]` becomes `route_1_2`, with a number after it if that is taken.
    pub fn fresh(&mut self, name: &str) -> String {
        let spell = |c: char| if c.is_ascii() { c.to_string() } else { format!("u{:x}", c as u32) };
        let spelt: String = name.chars().map(spell).collect();
        let words = spelt.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty());
        let mut stem = words.collect::<Vec<_>>().join("_");
        if !stem.starts_with(|c: char| c.is_ascii_alphabetic()) {
            stem.insert(0, 'x');
        }
        let mut candidates = std::iter::once(stem.clone()).chain((2..).map(|copy| format!("{stem}_{copy}")));
        candidates.find(|candidate| self.0.insert(candidate.clone())).expect("the candidates never end")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn identifiers_are_plain_and_distinct() {
        let mut identifiers = Identifiers::avoiding("init");
        let names = ["route[1,2]", "route_1_2", "init", "größe", "\"; x", "7", ""].map(|name| identifiers.fresh(name));
        assert_eq!(names, ["route_1_2", "route_1_2_2", "init_2", "gruf6udfe", "x", "x7", "x_2"]);
    }
}

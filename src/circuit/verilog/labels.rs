//! Mends the labels of case statements in the elaborated design.
//!
//! Yosys's own reader leaves some wildcards of a parameter unknown, and Yosys can take a label with an x to cover the
//! items after it. It also lets no wildcard match a constant.

use super::rtlil::is_initial;

/// The attribute of a `casez` or `casex`. Its value is this name, `_`, and the digits that match anything, since newer
/// versions of Yosys write a number for the name.
pub const WILD: &str = "ptxc_wild";

/// With `-` for each wildcard. Nothing if it has another unknown digit, since then it never matches.
fn mended_label(label: &str, wild: &str) -> Option<String> {
    let word = |word: &str| match word.split_once('\'').filter(|(width, _)| width.parse::<usize>().is_ok()) {
        Some(_) => Some(word.replace(|digit| wild.contains(digit), "-")).filter(|word| !word.contains(['x', 'z'])),
        None => Some(word.to_owned()),
    };
    Some(label.split(' ').map(word).collect::<Option<Vec<_>>>()?.join(" "))
}

fn constant_digits(signal: &str) -> Option<String> {
    match signal.split_once('\'') {
        Some((width, digits)) => (width.parse() == Ok(digits.len())).then(|| digits.to_owned()),
        None => signal.parse::<i32>().ok().map(|number| format!("{number:032b}")),
    }
}

/// What a simulator finds, if both are constants. In logic an unknown digit of the head may have either value.
fn constants_match(head: &str, label: &str, wild: &str, is_power_up: bool) -> Option<bool> {
    let head = constant_digits(head).filter(|digits| is_power_up || !digits.contains(['x', 'z', '-']))?;
    let label = constant_digits(label).filter(|label| label.len() == head.len())?;
    let is_wild = |digit| digit == '-' || wild.contains(digit);
    Some(head.chars().zip(label.chars()).all(|(a, b)| a == b || is_wild(a) || is_wild(b)))
}

/// No label at all matches anything, and `None` nothing.
fn mended_labels(head: &str, labels: &str, wild: &str, is_power_up: bool) -> Option<String> {
    let mut open = Vec::new();
    for label in labels.split(" , ") {
        match constants_match(head, label, wild, is_power_up) {
            Some(true) => return Some(String::new()),
            Some(false) => {}
            None => open.extend(mended_label(label, wild)),
        }
    }
    (!open.is_empty()).then(|| open.join(" , "))
}

pub fn with_mended_labels(rtlil: &str) -> String {
    let (mut text, mut attributes) = (String::new(), String::new());
    // For each open switch its wildcards, its head and whether an item has matched for certain. And how many were open
    // at the item that is being left out.
    let (mut switches, mut next_wild, mut dropped) = (Vec::new(), "", None);
    let (mut lines, mut is_power_up) = (rtlil.lines().map(str::trim), false);
    while let Some(line) = lines.next() {
        let (keyword, rest) = line.split_once(' ').unwrap_or((line, ""));
        let mut line = line.to_owned();
        dropped.take_if(|&mut depth| depth == switches.len() && ["case", "end"].contains(&keyword));
        match keyword {
            "attribute" => {
                let wild = rest.rsplit_once(WILD).and_then(|(_, value)| value.strip_prefix('_')?.split('"').next());
                next_wild = wild.unwrap_or(next_wild);
                attributes.extend([&line, "\n"]);
                continue;
            }
            "process" => is_power_up = is_initial(lines.clone()),
            "switch" => switches.push((next_wild, rest, false)),
            "end" => drop(switches.pop()),
            "case"
                if dropped.is_none()
                    && let Some((wild, head, has_matched)) = switches.last_mut() =>
            {
                let labels =
                    if rest.is_empty() { Some(String::new()) } else { mended_labels(head, rest, wild, is_power_up) };
                match labels.filter(|_| !*has_matched) {
                    Some(labels) => {
                        (*has_matched, line) = (labels.is_empty(), format!("case {labels}").trim_end().to_owned())
                    }
                    None => dropped = Some(switches.len()),
                }
            }
            _ => {}
        }
        if dropped.is_none() {
            text.extend([&attributes, &line, "\n"]);
        }
        attributes.clear();
        next_wild = "";
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_gets_its_wildcards_or_goes_with_its_item() {
        let mend = |lines: &str| with_mended_labels(&lines.replace(';', "\n")).replace('\n', ";");
        let casez = r#"attribute $pub@7 "ptxc_wild_z";switch \a;"#;
        let items = r#"case 2'x0 , { \x'z 1'z };attribute \src "";case 2'x;switch \b;case 1'1;end;case;end;"#;
        assert_eq!(mend(&format!("{casez}{items}")), format!(r"{casez}case {{ \x'z 1'- }};case;end;"));
        assert_eq!(
            mend(&format!(r"{casez}case;switch \b;case 1'z;end;end;")),
            format!(r"{casez}case;switch \b;end;end;")
        );
        assert_eq!(mend("switch 2'10;case 2'1- , 2'-1;case 2'10;case;end;"), "switch 2'10;case;end;");
        let head = r#"process p;attribute $pub@7 "ptxc_wild_z";switch 3'1xz;"#;
        let on_unknown = |sync| mend(&format!("{head}case 3'110;case 3'1z0;end;sync {sync};"));
        assert_eq!(on_unknown("init"), format!("{head}case;end;sync init;"));
        assert_eq!(on_unknown("always"), format!("{head}case 3'110;case 3'1-0;end;sync always;"));
        assert_eq!(mend(&format!("{casez}case 2'1- , 3;end;")), format!("{casez}case 2'1- , 3;end;"));
    }
}

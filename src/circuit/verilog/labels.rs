//! Mends the labels of case statements in the elaborated design.
//!
//! Yosys's own reader leaves some wildcards of a parameter unknown, and Yosys can take a label with an x to cover the
//! items after it. It also lets no wildcard match a constant.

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

/// If the head is a constant, each wildcard becomes its digit.
fn label_for(head: &str, label: String) -> String {
    let digits = match head.split_once('\'') {
        Some((width, digits)) if width.parse() == Ok(digits.len()) => digits.to_owned(),
        _ => head.parse::<i32>().map_or(String::new(), |number| format!("{number:032b}")),
    };
    match label.split_once('\'') {
        Some((width, own)) if width.parse() == Ok(digits.len()) && own.len() == digits.len() => {
            let digit = |(own, digit)| if own == '-' { digit } else { own };
            format!("{width}'{}", String::from_iter(own.chars().zip(digits.chars()).map(digit)))
        }
        _ => label,
    }
}

pub fn with_mended_labels(rtlil: &str) -> String {
    let (mut text, mut attributes) = (String::new(), String::new());
    // The wildcards and the head of each open switch, and how many were open at the item that is being left out.
    let (mut switches, mut next_wild, mut dropped) = (Vec::new(), "", None);
    for line in rtlil.lines().map(str::trim) {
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
            "switch" => switches.push((next_wild, rest)),
            "end" => drop(switches.pop()),
            "case" if dropped.is_none() && !rest.is_empty() => {
                let (wild, head) = switches.last().copied().unwrap_or_default();
                let labels = rest.split(" , ").filter_map(|label| mended_label(label, wild));
                let labels = labels.map(|label| label_for(head, label)).collect::<Vec<_>>().join(" , ");
                dropped = labels.is_empty().then_some(switches.len());
                line = format!("case {labels}");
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
        assert_eq!(mend("switch 2'10;case 2'1- , 2'-1;end;"), "switch 2'10;case 2'10 , 2'11;end;");
        assert_eq!(mend(&format!("{casez}case 2'1- , 3;end;")), format!("{casez}case 2'1- , 3;end;"));
    }
}

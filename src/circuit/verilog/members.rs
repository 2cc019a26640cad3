//! The member of a struct that each bit of a port belongs to, from slang's text for its type.

/// A port with more bits keeps its plain name.
const MOST_BITS: usize = 1 << 16;
const MOST_DEPTH: usize = 32;

/// Takes the ranges off the end of a type, and gives them in the order in which they are written.
fn ranges(text: &mut &str) -> Vec<(i64, i64)> {
    let mut ranges = Vec::new();
    while let Some((rest, range)) = text.strip_suffix(']').and_then(|text| text.rsplit_once('['))
        && let Some((Ok(left), Ok(right))) = range.split_once(':').map(|(left, right)| (left.parse(), right.parse()))
    {
        ranges.insert(0, (left, right));
        *text = rest;
    }
    ranges
}

/// The declarations between a struct's braces.
fn fields(body: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    body.split_terminator(move |c: char| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == ';' && depth == 0
    })
}

fn vector(width: usize) -> Option<Vec<String>> {
    (width <= MOST_BITS).then(|| (0..width).rev().map(|place| format!("[{place}]")).collect())
}

/// What follows the port's name for each bit, highest first. `meaning` looks up a named type.
pub fn suffixes<'a>(mut text: &'a str, meaning: &dyn Fn(&str) -> Option<&'a str>, depth: usize) -> Option<Vec<String>> {
    let mut dimensions = ranges(&mut text);
    if let Some(mut packed) = text.strip_suffix('$') {
        dimensions.extend(ranges(&mut packed));
        text = packed;
    }
    let body = || Some(text.split_once('{')?.1.rsplit_once('}')?.0);
    let inner = |text| suffixes(text, meaning, depth + 1);
    let mut bits = match text.split([' ', '{']).next().filter(|_| depth < MOST_DEPTH)? {
        "logic" | "bit" | "reg" => vec![String::new()],
        "byte" => vector(8)?,
        "shortint" => vector(16)?,
        "int" | "integer" => vector(32)?,
        "longint" => vector(64)?,
        "enum" => vector(body()?.split_once('=')?.1.split_once('\'').map_or(Some(32), |it| it.0.parse().ok())?)?,
        "union" => vector(inner(fields(body()?).next()?.rsplit_once(' ')?.0)?.len())?,
        "struct" => {
            let member = |field: &'a str| {
                let (kind, name) = field.rsplit_once(' ')?;
                Some(inner(kind)?.into_iter().map(move |suffix| format!(".{name}{suffix}")))
            };
            fields(body()?).map(member).collect::<Option<Vec<_>>>()?.into_iter().flatten().collect()
        }
        _ => inner(meaning(text)?)?,
    };
    for (left, right) in dimensions.into_iter().rev() {
        let count = left.abs_diff(right) as usize + 1;
        count.checked_mul(bits.len()).filter(|&all| all <= MOST_BITS)?;
        let indices = (0..count as i64).map(|step| left + (right - left).signum() * step);
        bits = indices.flat_map(|index| bits.iter().map(move |suffix| format!("[{index}]{suffix}"))).collect();
    }
    // A single bit has no index.
    Some(if bits.len() == 1 && !bits[0].contains('.') { vec![String::new()] } else { bits })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_bit_gets_its_member() {
        let meaning =
            |text: &str| (text == "7 p::ask_t").then_some("struct packed{logic valid;enum{A=2'd0}p::e$1 kind;}p::s$1");
        let names = |text| suffixes(text, &meaning, 0).map(|bits| bits.join(" "));
        assert_eq!(
            names("7 p::ask_t$[0:1]").unwrap(),
            "[0].valid [0].kind[1] [0].kind[0] [1].valid [1].kind[1] [1].kind[0]"
        );
        assert_eq!(
            names("struct packed{7 p::ask_t a;logic[0:0] z;}top.s$2").unwrap(),
            ".a.valid .a.kind[1] .a.kind[0] .z"
        );
        assert_eq!(names("8 p::other_t"), None);
    }
}

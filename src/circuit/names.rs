//! What designers call things. A name only ever suggests a role.

/// Words, separated by spaces.
pub type Vocabulary = &'static str;

pub const REQUEST: Vocabulary = "r req reqs request requests busreq hbusreq valid vld val want cyc";
/// Where a model has several signals that could be the request or the grant, these words decide.
pub const PLAINEST: Vocabulary = "req request requests valid gnt grant grants ack ready";
pub const GRANT: Vocabulary = "g gnt gnts grant grants granted hgrant ack acks acknowledge ready rdy win winner won";
pub const READY: Vocabulary = "ready rdy";
/// These name grants only where nothing else does: a bus has byte selects too.
pub const SELECT: Vocabulary = "sel select selected";
pub const DIRECTION: Vocabulary = "i o in out io";
/// These tell one interface of a design from another.
pub const SIDE: Vocabulary = "s m slv mst slave master up down upstream downstream ingress egress oup inp";
pub const CLOCK: Vocabulary = "clk clock aclk hclk pclk sclk wclk rclk sysclk ck clka clkb";
/// An output with one of these is no vector of grants, whatever else it is called.
pub const ENCODED: Vocabulary = "id idx index enc encoded num number bin binary data tdata addr payload cnt count";
pub const PAYLOAD: Vocabulary = "addr adr data dat prot strb keep user size burst cache resp qos region opcode param \
    hwrite hmastlock hexcl hexokay";
/// One bit that speaks of all grants.
pub const SUMMARY: Vocabulary = "valid vld any active en no none";
pub const FIELD: Vocabulary = "prio pri priority priorities weight weights qos level levels len length age urgency \
    class credit credits tickets dest tdest dst";
/// What a requester has beside its request.
pub const COMPANION: Vocabulary = "last tlast eop lock hlock locked hold keep done release ack acknowledge mask en enable \
    stb we urgent busy";
pub const SETTING: Vocabulary = "cfg config mode limit timeout threshold quantum count cnt ptr pointer idx index";
pub const RANDOM: Vocabulary = "rand random rnd rng seed lfsr coin coins entropy noise";

/// Keeps the items that pass the test, unless none does.
pub fn prefer<T>(items: &mut Vec<T>, test: impl Fn(&T) -> bool) {
    if items.iter().any(&test) {
        items.retain(test);
    }
}

pub fn is_among(word: &str, known: Vocabulary) -> bool {
    known.split(' ').any(|known| known.eq_ignore_ascii_case(word))
}

/// The words of a name in lower case, without its digits: `io_reqValid0` has `io`, `req` and `valid`.
pub fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for character in name.chars() {
        if character.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(character);
    }
    spaced.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

/// As [`words`], with a bus's channel split from its handshake: `awvalid` has `aw` and `valid`.
pub fn terms(name: &str) -> Vec<String> {
    let split = |word: String| {
        let channel = word.strip_suffix("valid").or(word.strip_suffix("ready")).map_or(0, str::len);
        match &word[..channel] {
            "t" | "p" | "h" | "b" | "w" | "aw" | "ar" => vec![word[..channel].to_owned(), word[channel..].to_owned()],
            // Alone, `r` is a request.
            "r" => vec!["read".to_owned(), word[channel..].to_owned()],
            _ => vec![word],
        }
    };
    words(name).into_iter().flat_map(split).collect()
}

pub fn has_term(name: &str, known: Vocabulary) -> bool {
    terms(name).iter().any(|word| is_among(word, known))
}

/// What tells one handshake from another: `s`, `axi` and `aw` in `s_axi_awvalid`.
pub fn qualifiers(name: &str) -> Vec<String> {
    let is_generic = |word: &String| [REQUEST, GRANT, DIRECTION].iter().any(|known| is_among(word, known));
    terms(name).into_iter().filter(|word| !is_generic(word)).collect()
}

/// `data_req` and `data_gnt` are the handshake of a bus called `data`, where `req_data` is what a request carries.
pub fn is_handshake_of_payload(name: &str) -> bool {
    let mut terms = terms(name);
    terms.retain(|word| !is_among(word, DIRECTION));
    let is_payload = |word: &String| is_among(word, "data addr payload");
    let Some((head, bus)) = terms.split_last() else { return false };
    (is_among(head, PLAINEST) || is_among(head, "vld rdy"))
        && bus.iter().any(is_payload)
        && bus.iter().all(|word| is_payload(word) || !is_among(word, ENCODED))
}

/// Whether it is named as what a bus carries: `haddr`, `s_wstrb`.
pub fn is_payload(name: &str) -> bool {
    let is_carried = |word: &String| PAYLOAD.split(' ').any(|it| word.strip_suffix(it).is_some_and(|it| it.len() < 3));
    terms(name).iter().any(is_carried)
}

/// Whether two names are the same up to their directions and these endings.
fn differ_in_ending(names: [&str; 2], endings: [Vocabulary; 2]) -> bool {
    let stem = |side: usize| {
        let bare = String::from_iter(words(names[side]).into_iter().filter(|word| !is_among(word, DIRECTION)));
        endings[side].split(' ').find_map(|ending| bare.strip_suffix(ending)).map(str::to_owned)
    };
    stem(0).is_some_and(|own| stem(1) == Some(own))
}

/// `data` in `data_req_i`, and `cmd` in `cmdvalid`.
pub fn bus_of(request: &str) -> String {
    let bus = qualifiers(request).into_iter().next().unwrap_or_default();
    bus.strip_suffix("valid").unwrap_or(&bus).to_owned()
}

/// As `chanvalid_i` and `chanready_o` are.
pub fn are_valid_and_ready(valid: &str, ready: &str) -> bool {
    differ_in_ending([valid, ready], ["valid", "ready"])
}

/// As `arreq` and `argnt` are.
pub fn are_request_and_grant(request: &str, grant: &str) -> bool {
    differ_in_ending([request, grant], ["req reqs request requests", "gnt gnts grant grants"])
}

/// `req_n`, `nGrant`, `gnt_no`, `req_l_i`.
pub fn is_active_low(name: &str) -> bool {
    words(name).iter().any(|word| is_among(word, "n ni no b l"))
}

/// Whether only one of two names says that it is active low. A single letter says nothing.
pub fn differ_in_level(first: &str, second: &str) -> bool {
    let says_so = |name| words(name).len() > 1 && is_active_low(name);
    says_so(first) != says_so(second)
}

/// The level that resets, if the name is that of a reset: `rst`, `aresetn`, `rst_ni`, `nReset`.
pub fn reset_level(name: &str) -> Option<bool> {
    let words = words(name);
    let (before, after) = words.iter().find_map(|word| {
        let (before, after) = word.split_once("reset").or(word.split_once("rst"))?;
        let is_reset = ["", "n", "a", "s", "h", "p", "sys", "sync", "async"].contains(&before);
        (is_reset && ["", "n", "b", "l", "ni", "i"].contains(&after)).then_some((before, after))
    })?;
    let is_low = |word: &str| ["n", "b", "l", "ni", "low", "neg"].contains(&word);
    Some(!(before == "n" || is_low(after) || words.iter().any(|word| is_low(word))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn resets_are_known_by_name() {
        for name in ["rst", "reset", "i_rst", "rst_i", "arst", "sys_reset", "RST", "io_reset"] {
            assert_eq!(reset_level(name), Some(true), "{name}");
        }
        for name in ["rst_n", "rstn", "rst_ni", "aresetn", "HRESETn", "nReset", "nrst", "reset_b", "rstN"] {
            assert_eq!(reset_level(name), Some(false), "{name}");
        }
        for name in ["first", "burst", "worst_case", "ready"] {
            assert_eq!(reset_level(name), None, "{name}");
        }
    }
}

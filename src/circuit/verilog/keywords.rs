//! The reserved words.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::tokens::{Edited, Tokens, is_identifier};

const VERILOG: &str = "always and assign automatic begin buf bufif0 bufif1 case casex casez cmos deassign default \
    defparam disable edge else end endcase endfunction endgenerate endmodule endprimitive endspecify endtable endtask \
    event for force forever fork function generate genvar highz0 highz1 if ifnone initial inout input integer join \
    large localparam macromodule medium module nand negedge nmos nor noshowcancelled not notif0 notif1 or output \
    parameter pmos posedge primitive pull0 pull1 pulldown pullup pulsestyle_ondetect pulsestyle_onevent rcmos real \
    realtime reg release repeat rnmos rpmos rtran rtranif0 rtranif1 scalared showcancelled signed small specify \
    specparam strong0 strong1 supply0 supply1 table task time tran tranif0 tranif1 tri tri0 tri1 triand trior trireg \
    unsigned vectored wait wand weak0 weak1 while wire wor xnor xor";

/// Those of SystemVerilog and of configurations, which older designs use as names.
const LATER: &str = "accept_on alias always_comb always_ff always_latch assert assume before bind bins binsof bit \
    break byte cell chandle checker class clocking config const constraint context continue cover covergroup \
    coverpoint cross design dist do endchecker endclass endclocking endconfig endgroup endinterface endpackage \
    endprogram endproperty endsequence enum eventually expect export extends extern final first_match foreach \
    forkjoin global iff ignore_bins illegal_bins implements implies import incdir include inside instance int \
    interconnect interface intersect join_any join_none let liblist library local logic longint matches modport \
    nettype new nexttime null package packed priority program property protected pure rand randc randcase \
    randsequence ref reject_on restrict return s_always s_eventually s_nexttime s_until s_until_with sequence \
    shortint shortreal soft solve static string strong struct super sync_accept_on sync_reject_on tagged this \
    throughout timeprecision timeunit type typedef union unique unique0 until until_with untyped use uwire var \
    virtual void wait_order weak wildcard with within";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Verilog,
    SystemVerilog,
}

static KEYWORDS: LazyLock<FxHashMap<&str, Language>> = LazyLock::new(|| {
    let words = |all: &'static str, language| all.split(' ').map(move |word| (word, language));
    words(VERILOG, Language::Verilog).chain(words(LATER, Language::SystemVerilog)).collect()
});

/// Whether it can stand as a name without a backslash.
pub fn is_plain_name(token: &str) -> bool {
    is_identifier(token) && !KEYWORDS.contains_key(token)
}

pub fn is_name(token: &str) -> bool {
    is_plain_name(token) || token.starts_with('\\')
}

/// Plain Verilog as SystemVerilog, with a backslash before each name that has since become a keyword.
pub fn with_names_escaped(text: &str, keeps_assertions: bool) -> String {
    let tokens = Tokens::new(text);
    let mut edited = Edited::new(&tokens);
    let is_check = |token: &str| keeps_assertions && ["assert", "assume", "restrict", "cover"].contains(&token);
    for at in tokens.all().filter(|&at| KEYWORDS.get(tokens.get(at)) == Some(&Language::SystemVerilog)) {
        let is_kept = match tokens.get(at) {
            "property" => is_check(tokens.before(at, 1)),
            token => is_check(token) && ["(", "property"].contains(&tokens.get(at + 1)),
        };
        if !is_kept {
            edited.replace(at, format!("\\{} ", tokens.get(at)));
        }
    }
    edited.finish()
}

use serde_json::json;

use crate::support::{Run, ptxc, ptxc_with_input};

const STACK: &str = "examples/registers/stack.ptx";
const STACK_XML: &str = "examples/registers/stack.xml";

fn equiv(first: &str, second: &str, options: &[&str]) -> Run {
    let [first, second] = [first, second].map(|name| format!("examples/registers/{name}"));
    ptxc(&[&["equiv", &first, &second], options].concat())
}

fn against_stack(text: impl AsRef<[u8]>) -> Run {
    ptxc_with_input(&["equiv", "-", STACK], text)
}

/// What is printed for each text, under the text's label.
fn transcripts(cases: &[(&str, String)]) -> String {
    cases.iter().map(|(label, text)| format!("### {label}\n{}\n", against_stack(text).transcript())).collect()
}

fn stack_xml() -> String {
    std::fs::read_to_string(format!("{}/{STACK_XML}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn form(items: &str) -> String {
    format!("automaton a;\nstate s[n in 0..2] holds 1..n;\nstart s[0];\n{items}\n")
}

#[test]
fn examples() {
    let runs = [
        equiv("stack.ptx", "stack_downward.ptx", &["-D", "N=100"]),
        equiv("stack.xml", "stack_downward.ptx", &[]),
        equiv("stack.ptx", "stack_once.ptx", &[]),
        equiv("stack_once.ptx", "stack.xml", &[]),
        equiv("stack.ptx", "stack.xml", &["-D", "N=3"]),
        equiv("queue.ptx", "queue_rewinding.ptx", &["-D", "N=7"]),
        equiv("queue.ptx", "queue_rewinding.ptx", &["-D", "WRAP=false"]),
        equiv("queue.ptx", "queue_rewinding.ptx", &["-D", "WRAP=false", "-D", "N=30"]),
        equiv("queue.ptx", "stack.ptx", &[]),
    ];
    insta::assert_snapshot!(runs.map(|run| run.transcript()).join("\n"));
}

#[test]
fn a_popped_datum_tells_local_from_global_freshness() {
    let run = equiv("stack_once.ptx", "stack.ptx", &["--json"]);
    let word = ["push", "pop", "push"].map(|tag| json!({ "tag": tag, "datum": 1 }));
    let expected = json!({ "word": word, "accepted_by": STACK, "rejected_by": "examples/registers/stack_once.ptx" });
    assert_eq!((run.exit, &run.json()["verdict"], &run.json()["witness"]), (1, &json!("different"), &expected));
}

#[test]
fn the_two_kinds_of_freshness_agree_until_a_datum_is_forgotten() {
    let folder = tempfile::tempdir().unwrap();
    let files = ["fresh", "new"].map(|mode| {
        let text = format!(
            "automaton a; const KEPT = 5; state s[n in 0..6] holds 1..min(n, KEPT); start s[0];
             for n in 1..5 {{ on t(new n): s[n - 1] -> s[n]; }} on t({mode} 1): s[5] -> s[6];"
        );
        let path = folder.path().join(mode);
        std::fs::write(&path, text).unwrap();
        path.display().to_string()
    });
    assert_eq!(ptxc(&["equiv", &files[0], &files[1]]).exit, 0);
    let run = ptxc(&["equiv", &files[0], &files[1], "-D", "KEPT=4", "--json"]);
    assert_eq!(run.json()["witness"]["word"][5], json!({ "tag": "t", "datum": 5 }));
}

#[test]
fn indexed_tags_match_their_spelling_in_xml_unless_that_is_ambiguous() {
    let folder = tempfile::tempdir().unwrap();
    let xml = folder.path().join("stack.xml");
    std::fs::write(&xml, stack_xml().replace("push", "t11").replace("pop", "t1_2")).unwrap();
    let stack = "for n in 1..2 { on t[11](fresh n): s[n - 1] -> s[n]; on t[1, 2](read n): s[n] -> s[n - 1]; }";
    let compare = |items: &str| ptxc_with_input(&["equiv", xml.to_str().unwrap(), "-"], form(items));
    let run = compare(stack);
    assert!(
        run.exit == 0 && run.stdout.contains("`t[11]` is taken to be the XML file's `t11`"),
        "{}",
        run.transcript()
    );
    assert_eq!(compare(&format!("{stack} state dead; on t1[1](new 1): dead -> dead;")).exit, 1);
}

#[test]
fn xml_is_read_however_it_was_saved() {
    let clean = stack_xml();
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants = [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        format!("\n  {clean}"),
        clean.replace(">one<", ">\n\tone <").replace(">1<", "> 1 <").replace("Read", "Stored"),
        clean.replace(">pop<", "><![CDATA[p]]><!-- split -->&#111;p<"),
        clean.replace("SYSTEM \"dra.dtd\"", "[<!ENTITY out \"pop\">]").replace(">pop<", ">&out;<"),
    ];
    for bytes in variants.map(String::into_bytes).into_iter().chain([utf16]) {
        let run = against_stack(bytes);
        assert_eq!((run.exit, run.stderr.as_str()), (0, ""));
    }
}

#[test]
fn faults_in_xml() {
    let changed = |from: &str, to: &str| stack_xml().replacen(from, to, 1);
    let with = |op: &str, to: &str| {
        let added = format!("<from>empty</from><input>push</input><op>{op}</op><register>1</register><to>{to}</to>");
        changed("</transitions>", &format!("  <transition>{added}</transition>\n  </transitions>"))
    };
    let cases = [
        ("mismatched", changed("</id>", "</name>")),
        ("cut short", changed("</dra>", "")),
        ("another kind of file", "<svg/>".to_owned()),
        ("too deep", "<a>".repeat(200_000)),
        (
            "an external entity",
            changed("SYSTEM \"dra.dtd\"", "[<!ENTITY e SYSTEM \"e.txt\">]").replacen(">pop<", ">&e;<", 1),
        ),
        ("unknown element", changed("<transitions>", "<final-state>one</final-state><transitions>")),
        ("misspelt element", changed("<input>push</input>", "<inputs>push</inputs>")),
        ("stray text", changed("<available-registers/>", "<available-registers>1 2</available-registers>")),
        ("missing field", changed("<op>Read</op>", "")),
        ("repeated field", changed("<to>one</to>", "<to>one</to><to>two</to>")),
        ("empty tag", changed(">push<", "> <")),
        ("not UTF-8", changed(">push<", ">p\u{fffd}sh<")),
        (
            "several at once",
            changed("<to>two<", "<to>tow<").replacen("Read", "Write", 1).replacen(
                ">1</register><to>",
                ">x</register><to>",
                1,
            ),
        ),
        ("repeated state", changed("</states>", "  <state><id>one</id><available-registers/></state>\n  </states>")),
        ("reads an empty register", changed("Read</op><register>1", "Read</op><register>2")),
        ("leaves a register empty", changed("<to>one<", "<to>two<")),
        ("starts with registers", changed(">empty</initial", ">one</initial")),
        ("not deterministic, far apart", with("GFresh", "empty")),
        ("the same transition twice", with("LFresh", "one")),
    ];
    insta::assert_snapshot!(transcripts(&cases));
}

#[test]
fn faults_in_the_form() {
    let cases = [
        ("unknown names", "const SIZE = 2;\non t(fresh SIZ): z[0] -> s[i];"),
        ("modes", "on t(LFresh 1): s[0] -> s[1];\non t(raed 1): s[1] -> s[1];"),
        ("types, in dead code too", "if false { on t(fresh true): s[0] -> s[s]; }\nif 1 {}"),
        ("indices", "const C = 1;\non t(fresh C[1]): s -> s[0, 1];"),
        ("declared twice", "const s = 1;\nfor i in 1..2, i in 1..2 {}"),
        ("two starts", "start s[0];"),
        ("a cycle", "const A = B;\nconst B = A + 1;\nif A > 0 {}"),
        ("what only models have", "for p in proc where flip(1 / 2) {}\nif min(1) > uniform(i in 1..2) {}"),
        (
            "values",
            "for n in 0..2 { on t(fresh n + 1): s[n] -> s[n + 1]; }\non u(new -1): s[0] -> s[0];\non v(new 1 / 2): s[0] -> s[0];\nif 1 / 0 > min(i in 1..0: i) {}\nif min(i in 1..0: i) > 0 {}\nfor i in 1..pow(2, 70) {}",
        ),
        ("registers", "for n in 0..2 { on t(read 2): s[n] -> s[n]; }\non u(fresh 1): s[0] -> s[2];"),
        (
            "not deterministic",
            "for i in 1..2 { on t(fresh i): s[2] -> s[2]; }\non u(read 1): s[1] -> s[0];\non u(read 1): s[1] -> s[1];",
        ),
        ("a huge range", "state many[1..pow(10, 12)];"),
        ("a huge state", "state wide holds 1..pow(10, 9);"),
        ("a huge number", "const C = pow(9, pow(9, 12));"),
        ("warnings", "const UNUSED = 1;\nstate lost;\nfor i in 1..2 { on push(new 1): s[0] -> s[1]; }"),
    ];
    let no_start = ("no start", "automaton a;\nstate s;\n".to_owned());
    insta::assert_snapshot!(transcripts(
        &[&cases.map(|(label, items)| (label, form(items)))[..], &[no_start]].concat()
    ));
}

#[test]
fn expressions_mean_what_they_mean_in_models() {
    for claim in [
        "-7 % 3 == 2 && floor(7 / 2) == 3 && abs(-0.5) == 1 / 2 && pow(2, -1) < 1 && min(1, 2) != max(1, 2)",
        "(false => 1 / 0 > 0) && (true || 1 / 0 > 0) && !(false && 1 / 0 > 0) && !(true => false)",
        "sum(i in 1..4, j in 1..i where j > 1: j) == 16 && count(b in bool, c in bool: b || c) == 3",
        "max(i in -3..2: i * i) >= 9 && min(i in 2..5: i) <= 2 && (if 1 > 2 { 1 } else { 2 }) == 2",
        "exists(i in 0..2: 1 / i == 1) && !forall(i in 0..2: 1 / i == 1) && forall(i in 1..0: false)",
    ] {
        let stack = "for n in 1..2 { on push(fresh n): s[n - 1] -> s[n]; on pop(read n): s[n] -> s[n - 1]; }";
        let run = against_stack(form(&format!("if {claim} {{ {stack} }}")));
        assert_eq!(run.exit, 0, "{claim}: {}", run.transcript());
    }
}

#[test]
fn a_long_chain_of_constants_is_refused() {
    let chain: String = (0..20_000).map(|n| format!("const C{n} = C{};\n", n + 1)).collect();
    let run = against_stack(form(&format!("{chain}const C20000 = true;\nif C0 {{}}")));
    assert!(run.exit == 2 && run.stderr.contains("levels deep"), "{}", run.transcript());
}

#[test]
fn bad_defines_and_limits() {
    let runs = [
        equiv("stack.ptx", "stack.xml", &["-D", "M=3"]),
        equiv("queue.ptx", "queue_rewinding.ptx", &["-D", "WRAPS=true"]),
        equiv("queue.ptx", "queue_rewinding.ptx", &["-D", "WRAP=1"]),
        equiv("stack.ptx", "stack_downward.ptx", &["-D", "N=9", "--max-states", "5"]),
    ];
    insta::assert_snapshot!(runs.map(|run| run.transcript()).join("\n"));
}

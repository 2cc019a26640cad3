//! The library gives what the command line gives.

use ptxc::{Answer, Model, Notion, Options, Question, Report, Setting, Start, Status, Subject, Verdict};

use super::support::ptxc;

fn example(name: &str) -> Subject {
    Subject::file(format!("{}/examples/{name}", env!("CARGO_MANIFEST_DIR")))
}

fn ask(subject: &Subject, question: Question) -> Report {
    subject.ask(question, &Options::default()).unwrap()
}

fn only(report: &Report) -> &Answer {
    assert_eq!(report.answers.len(), 1);
    &report.answers[0]
}

/// Two ports, of which the first always wins.
const PRIORITY: &str = "aag 3 2 0 2 1\n2\n4\n2\n6\n6 4 3\ni0 req[0]\ni1 req[1]\no0 gnt[0]\no1 gnt[1]\n";

#[test]
fn every_question_has_the_status_and_the_json_of_its_command() {
    let polling = example("polling.ptx");
    let calls = [
        ("check polling.ptx --group Ck", Question::Check("Ck")),
        ("check round_robin.ptx --group Ck --for-all K", Question::CheckForAll { group: "Ck", constant: "K" }),
        ("check coin_bits.ptx --notion approx --epsilon 0.1", Question::Approx { group: "Sk", epsilon: "0.1" }),
        ("gap coin_bits.ptx", Question::Gap("Sk")),
        ("group round_robin.ptx", Question::Group),
        ("equiv round_robin.ptx examples/polling.ptx", Question::Equiv(&polling)),
        ("verify patient_lru.ptx", Question::Verify(&[])),
        (
            "verify patient_lru.ptx --property in_order --for-all K",
            Question::VerifyForAll { properties: &["in_order"], constant: "K" },
        ),
        ("measure consensus.ptx --measure all_heads", Question::Measure(&["all_heads"])),
        ("audit round_robin.ptx", Question::Audit),
        ("run round_robin.ptx --input req[1];req[2]", Question::Run("req[1];req[2]")),
        (
            "run lru.ptx --input req[1] --sample 2 --seed 5 --trace",
            Question::Sample { word: "req[1]", runs: 2, seed: 5 },
        ),
        ("build lru.ptx", Question::Build),
    ];
    for (call, question) in calls {
        let words: Vec<&str> = call.split(' ').collect();
        let run = ptxc(&[&[words[0], &format!("examples/{}", words[1]), "--json"], &words[2..]].concat());
        let report = ask(&example(words[1]), question);
        let status = [(0, Status::Holds), (1, Status::Fails)].into_iter().find(|(exit, _)| *exit == run.exit);
        assert_eq!((Some(report.status), &report.json), (status.map(|it| it.1), &run.json()), "{call}");
    }
}

#[test]
fn answers_give_values_witnesses_and_doubt() {
    let report = ask(&example("coin_bits.ptx"), Question::Gap("Sk"));
    let gap = &only(&report).values[0];
    assert_eq!((gap.name, &*gap.lower, &*gap.upper), ("gap", "21/256", "21/256"));

    let mut options = Options::default();
    options.exact = true;
    let report = example("consensus.ptx").ask(Question::Measure(&["all_heads"]), &options).unwrap();
    let values: Vec<_> = only(&report).values.iter().map(|value| (value.name, &*value.lower, &*value.upper)).collect();
    assert_eq!(values, [("least", "49/128", "49/128"), ("most", "5/9", "5/9")]);

    let report = ask(&example("round_robin.ptx"), Question::Check("Sk"));
    assert_eq!(only(&report).witness, Some(vec![vec!["req[1]".to_owned()], vec!["req[2]".to_owned()]]));

    options.start = Start::Uniform;
    let report = example("polling.ptx").ask(Question::Equiv(&example("round_robin.ptx")), &options).unwrap();
    assert_eq!(report.status, Status::Holds);
    assert!(only(&report).error_bound.starts_with("1/"));
}

#[test]
fn a_circuit_is_read_as_each_question_needs() {
    let circuit = Subject::text("priority.aag", PRIORITY);
    let report = ask(&circuit, Question::Audit);
    let starvation = report.answers.iter().find(|answer| answer.name == "starvation").unwrap();
    assert!(starvation.status == Status::Fails && starvation.witness.is_some());
    assert_eq!(ask(&circuit.clone().with(Setting::Ports("req,gnt")), Question::Check("Sk")).status, Status::Fails);

    let spec = tempfile::NamedTempFile::new().unwrap();
    let text = "model s; processes 2; input req[proc]; output grant[proc];
        property one: always count(p in proc: grant[p]) <= 1;";
    std::fs::write(&spec, text).unwrap();
    let specified = circuit.with(Setting::Spec(spec.path())).with(Setting::Match("grant", "gnt"));
    assert_eq!(only(&ask(&specified, Question::Verify(&[]))).status, Status::Holds);
}

#[test]
fn a_certificate_is_confirmed_only_on_its_own_model() {
    let certificate = ask(&example("round_robin.ptx"), Question::Certify("Ck")).certificate.unwrap();
    assert_eq!(ask(&example("round_robin.ptx"), Question::Recheck(&certificate)).status, Status::Holds);
    let refusal = ask(&example("polling.ptx"), Question::Recheck(&certificate));
    assert!(refusal.status == Status::Fails && only(&refusal).reason.is_some());
}

#[test]
fn automata_and_laws_are_subjects_too() {
    let stack = |depth| example("registers/stack.ptx").with(Setting::Define("N", depth));
    assert_eq!(ask(&stack("2"), Question::Equiv(&example("registers/stack.xml"))).status, Status::Holds);
    let report = ask(&stack("2"), Question::Equiv(&stack("3")));
    assert_eq!(only(&report).witness.as_ref().unwrap()[2], ["push", "d3"]);

    assert_eq!(ask(&Subject::text("law", "a;b + a;c <= a;(b + c)"), Question::Law).status, Status::Holds);
    let report = ask(&Subject::text("law", "ab = ba"), Question::Law);
    assert!(report.status == Status::Fails && report.warnings[0].contains("W0801"));
}

#[test]
fn a_limit_is_a_report_and_a_mistake_is_an_error() {
    let mut options = Options::default();
    options.max_states = Some(2);
    let report = example("lru.ptx").ask(Question::Build, &options).unwrap();
    assert_eq!((report.status, &report.json["verdict"]), (Status::Undecided, &"undecided".into()));
    assert!(only(&report).reason.as_ref().unwrap().contains("2 states"));

    let codes = |subject: Subject, question| subject.ask(question, &Options::default()).unwrap_err().codes();
    assert_eq!(codes(example("missing.ptx"), Question::Build), ["E0503"]);
    assert_eq!(codes(example("lru.ptx").with(Setting::Define("J", "1")), Question::Build), ["E0505"]);
    assert_eq!(codes(example("lru.ptx").with(Setting::Reset("rst")), Question::Build), ["E0644"]);
    assert_eq!(codes(example("lru.ptx"), Question::Approx { group: "Sk", epsilon: "-1" }), ["E0507"]);
}

#[test]
fn a_compiled_model_can_be_checked_again_and_from_other_threads() {
    let text = include_str!("../../examples/round_robin.ptx");
    assert_eq!(Model::compile("m.ptx", text, &[("J", "1")]).err().unwrap().codes(), ["E0505"]);
    let (model, mut options) = (Model::compile("m.ptx", text, &[("K", "4")]).unwrap(), Options::default());
    options.notion = Notion::Expected;
    let verdict = std::thread::scope(|scope| scope.spawn(|| model.check("Sk", &options)).join());
    assert_eq!(verdict.unwrap().unwrap(), Verdict::Symmetric);
    assert!(matches!(model.check("Sk", &Options::default()), Ok(Verdict::Asymmetric(_))));
}

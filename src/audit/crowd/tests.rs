//! The table against the listed chain, with and without renamings.

use super::*;
use crate::audit::tests::{arbiter, random_arbiter};
use crate::audit::{Arrivals, Traffic};
use crate::budget::Budget;
use crate::group::firsts;
use crate::ir::{Draft, Explorer, Input, Machine, bits};
use crate::lower::Program;
use crate::model::Structure;
use crate::quotient::Quotient;
use crate::testing::{compile, seeded};

const SIGNALS: &str = "model m; processes 4; input req[proc], go; output gnt[proc];";

/// The least recently served wins, or whoever a lottery picks that shuns the last winner.
const ORDERS: [&str; 3] = [
    "var rank[proc]: 1..4 = shuffle();
     process a { when go && exists(p in proc: req[p]) -> { let w = argmin(p in proc where req[p]: rank[p]); emit gnt[w];
       for p in proc { rank[p]' = if p == w { 4 } else if rank[p] > rank[w] { rank[p] - 1 } else { rank[p] }; } } }",
    "var last: proc? = none;
     process a { when exists(p in proc: req[p]) ->
       { let w = weighted(p in proc where req[p]: if p == last { 1 } else { 3 }); emit gnt[w]; last' = w; } }",
    "var last: proc? = none;
     process a { when exists(p in proc: req[p]) ->
       { let w = weighted(p in proc where req[p]: if p == last || id(p) == 2 { 1 } else { 3 }); emit gnt[w]; last' = w; } }",
];

/// The whole group of the text.
fn symmetries(program: &Program) -> Symmetries<'_> {
    let (group, mut draft) = (Structure::of(&program.model).group(), Draft::new(program, &Limits::default()));
    let renamers = group.elements().map(|element| Renamer {
        ports: element.images().iter().map(|&port| port as usize).collect(),
        state: program.state_renamer(&element).unwrap(),
    });
    Quotient::of_program(program, program, &group, []).machine().stepper().start(&mut draft).unwrap();
    Symmetries {
        renamers: renamers.collect(),
        starts: Some(Starts {
            states: (0..draft.branch_count()).map(|it| draft.branch(it).1.into()).collect(),
            alike: firsts(group.degree(), group.generators()),
        }),
    }
}

/// A favourite that is drawn once gives each port two long runs, of which a start for each orbit shows only one.
const FAVOURITE: &str = "var boss: proc = uniform(p in proc);
    process a { when exists(p in proc: req[p]) ->
      { emit gnt[weighted(p in proc where req[p]: if p == boss { 3 } else { 1 })]; } }";

#[test]
fn the_table_agrees_with_the_listed_chain() {
    let (limits, precision, mut compared, mut smaller) = (Limits::default(), Rational::new(1, 1_000_000), 0, 0);
    let orders = ORDERS.into_iter().chain([FAVOURITE; 2]).map(|text| format!("{SIGNALS} {text}"));
    for (text, tenths) in seeded(80, random_arbiter).chain(orders).zip((1..9).cycle()) {
        let (program, load) = (Program::new(compile(&text)), Rational::new(tenths, 10));
        let (arbiter, ports, budget) =
            (arbiter(&program), program.alphabet().processes, &mut Budget::unbounded(&limits));
        if arbiter.has_assumptions {
            continue;
        }
        let mut traffic = Traffic::new(&arbiter, Arrivals::Coins(&load), precision.clone(), 1 << 20);
        let (listed, percentiles) = (traffic.solve(budget).unwrap(), traffic.percentiles(budget).unwrap());
        let handshakes = Vec::from_iter((0..ports as u32).map(|port| [port; 2]));
        // The audit may know of less symmetry than the starts use.
        let representatives = if tenths % 2 == 0 { arbiter.representatives() } else { (0..ports).collect() };
        let [plain, renamed] = [Symmetries::default(), symmetries(&program)]
            .map(|symmetries| Table::new(&program, &handshakes, &symmetries, 1 << 12, &limits).unwrap());
        smaller += usize::from(renamed.places.len() < plain.places.len());
        for table in [plain, renamed] {
            let crowd = Crowd { load: &load, representatives: representatives.clone(), most_entries: 1 << 12 };
            // There is no answer if the long run depends on chance, or if a port comes to wait always or never.
            let Ok(tabled) = crowd.solve_table(table, &precision, &limits) else { continue };
            for ([served, waiting], listed) in tabled.fractions.iter().zip(listed.iter().map(|it| &it.throughput)) {
                assert!(served.is_within(&precision) && waiting.is_within(&precision), "{text}");
                assert!(served.lower <= listed.upper && served.upper >= listed.lower, "{text}");
            }
            let quantiles = tabled.quantiles(&load, &Rational::new(99, 100), &limits).unwrap();
            for (found, listed) in
                quantiles.iter().zip(&percentiles).filter_map(|(a, b)| a.as_ref().zip(b.as_ref().ok()))
            {
                let (found, listed) = (found.finite().unwrap(), &listed.finite().expect(&text).lower);
                assert!(found.lower <= *listed && *listed <= found.upper, "{text}");
            }
            compared += 1;
        }
    }
    assert!(compared > 40 && smaller > 10, "{compared} {smaller}");
}

/// The 99th percentile of the first port's waits, in floating point, from every state and every input letter.
fn listed_quantile(program: &Program, load: f64) -> u64 {
    let (graph, sets) = (Explorer::build(program, &Limits::default()).unwrap(), 1usize << 4);
    let number = |value: &Rational| value.small_parts().map(|(top, bottom)| top as f64 / bottom as f64).unwrap();
    let mut moves = Vec::new();
    for (state, letter) in (1..graph.expanded()).flat_map(|state| (0..2 * sets).map(move |letter| (state, letter))) {
        let (asking, input) = (letter % sets, Input { mover: 0, signals: bits(&[letter as u64]).collect() });
        for (waited, &edge) in (0..sets).flat_map(|it| graph.step(state).on(&input).iter().map(move |edge| (it, edge)))
        {
            let (new, idle) = ((asking ^ waited).count_ones() as i32, 4 - asking.count_ones() as i32);
            let chance = load.powi(new) * (1.0 - load).powi(idle) * number(&graph.label(edge).probability) / 2.0;
            let waits = asking & !graph.letters.get(graph.label(edge).letter)[0] as usize;
            let ends = [state as usize * sets + waited, edge.next as usize * sets + waits];
            moves.extend((waited & !asking == 0).then_some((ends, chance)));
        }
    }
    let step = |masses: Vec<f64>| {
        let mut after = vec![0.0; masses.len()];
        moves.iter().for_each(|&([from, to], chance)| after[to] += masses[from] * chance);
        after
    };
    let only = |masses: Vec<f64>, waits| {
        Vec::from_iter(masses.into_iter().zip(0..).map(|(it, at)| if at % 2 == waits { it } else { 0.0 }))
    };
    let mut masses = vec![0.0; graph.states.len() * sets];
    graph.start.iter().for_each(|(state, mass)| masses[*state as usize * sets] = number(mass));
    masses = only((0..300).fold(masses, |masses, _| step(masses)), 0);
    let begun = load * masses.iter().sum::<f64>();
    let lasting = std::iter::successors(Some(masses), |masses| Some(only(step(masses.clone()), 1)));
    lasting.skip(1).position(|masses| masses.iter().sum::<f64>() <= begun / 100.0).unwrap() as u64
}

#[test]
fn quantiles_agree_with_following_the_waits() {
    let (limits, quantile, handshakes) =
        (Limits::default(), Rational::new(99, 100), [0, 1, 2, 3].map(|port| [port; 2]));
    for (text, tenths) in ORDERS.into_iter().flat_map(|text| [1, 3, 7].map(|tenths| (text, tenths))) {
        let (program, load) = (Program::new(compile(&format!("{SIGNALS} {text}"))), Rational::new(tenths, 10));
        let crowd = Crowd { load: &load, representatives: arbiter(&program).representatives(), most_entries: 1 << 12 };
        let table = Table::new(&program, &handshakes, &symmetries(&program), crowd.most_entries, &limits).unwrap();
        let tabled = crowd.solve_table(table, &Rational::new(1, 1_000_000), &limits).unwrap();
        let expected = Bounds::exact((listed_quantile(&program, tenths as f64 / 10.0) as i64).into());
        let found = tabled.quantiles(&load, &quantile, &limits).unwrap();
        assert_eq!(found[0], Some(Value::Finite(expected)), "{tenths} {text}");
    }
}

//! The table against the listed chain, with and without renamings.

use super::*;
use crate::audit::Traffic;
use crate::audit::tests::{arbiter, random_arbiter};
use crate::budget::Budget;
use crate::ir::{Draft, Machine};
use crate::lower::Program;
use crate::model::Structure;
use crate::quotient::Quotient;
use crate::testing::{compile, seeded};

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
        starts: (0..draft.branch_count()).map(|it| draft.branch(it).1.into()).collect(),
    }
}

#[test]
fn the_table_agrees_with_the_listed_chain() {
    let (limits, precision, mut compared, mut smaller) = (Limits::default(), Rational::new(1, 1_000_000), 0, 0);
    let orders = ORDERS.map(|text| format!("model m; processes 4; input req[proc], go; output gnt[proc]; {text}"));
    for (text, tenths) in seeded(80, random_arbiter).chain(orders).zip((1..9).cycle()) {
        let (program, load) = (Program::new(compile(&text)), Rational::new(tenths, 10));
        let arbiter = arbiter(&program);
        if arbiter.has_assumptions {
            continue;
        }
        let listed =
            Traffic::new(&arbiter, load.clone(), precision.clone(), 1 << 20).solve(&mut Budget::unbounded(&limits));
        let handshakes = Vec::from_iter((0..program.alphabet().processes as u32).map(|port| [port; 2]));
        let representatives = arbiter.representatives();
        let crowd = Crowd {
            machine: &program,
            handshakes: &handshakes,
            representatives,
            load: &load,
            quantile: None,
            most_entries: 1 << 12,
        };
        let [plain, renamed] = [Symmetries::default(), symmetries(&program)]
            .map(|symmetries| Table::new(&program, &handshakes, &symmetries, crowd.most_entries, &limits).unwrap());
        smaller += usize::from(renamed.places.len() < plain.places.len());
        for table in [plain, renamed] {
            // There is no answer if the long run depends on chance, or if a port comes to wait always or never.
            let Ok(waiting) = crowd.solve(&table, &precision, &limits) else { continue };
            for (found, listed) in waiting.iter().zip(listed.as_ref().unwrap()) {
                let ([served, waiting], listed) = (&found.fractions, &listed.throughput);
                assert!(served.is_within(&precision) && waiting.is_within(&precision), "{text}");
                assert!(served.lower <= listed.upper && served.upper >= listed.lower, "{text}");
            }
            compared += 1;
        }
    }
    assert!(compared > 40 && smaller > 10, "{compared} {smaller}");
}

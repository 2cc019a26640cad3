//! The early search against the complete one, on random models.

use super::*;
use crate::group::Group;
use crate::limits::Limits;
use crate::symmetry::{Answer, Study};
use crate::testing::protocols::random_choice;
use crate::testing::{compile, seeded, sound_models, sound_protocols, sound_structured, tabulated};

fn early<'p>(programs: &'p [&'p Program], notion: Notion) -> (Early<'p>, Budget) {
    let mut budget = Budget::new("the test", 1 << 19, &Limits::default());
    (Early::new(programs, Question { notion, depth: usize::MAX, margin: Rational::ZERO }, &mut budget).unwrap(), budget)
}

#[test]
fn early_witnesses_and_groups_are_those_of_the_whole_model() {
    let (mut refuted, mut missed, mut groups) = (0, 0, 0);
    let choices = tabulated(seeded(20, random_choice), 60);
    let models = sound_models(80, 40).chain(sound_protocols(20, 60)).chain(sound_structured(30, 60)).chain(choices);
    for ((text, _), notion) in models.zip(Notion::ALL.into_iter().cycle()) {
        let (program, limits) = (Program::new(compile(&text)), Limits::default());
        let (programs, mut study) = ([&program], Study::of_model(&program, &limits).unwrap());
        let all = program.alphabet().sorts().each_under(Group::symmetric, &limits).unwrap();
        let Answer::Different(shortest) = study.check(all.generators(), notion, None).unwrap() else { continue };
        let (mut search, mut budget) = early(&programs, notion);
        let Ok(Some(witness)) = search.refute(all.generators(), &mut budget) else {
            missed += 1;
            continue;
        };
        refuted += 1;
        assert!(
            witness.steps() == shortest.steps() || witness.steps() > shortest.steps() && !witness.is_shortest,
            "{text}"
        );
        for run in [witness.left, witness.right] {
            let whole = Run::replay(&study.explorer, run.inputs.clone(), run.observation.clone()).unwrap();
            assert_eq!((run.values, run.breaks_assume), (whole.values, whole.breaks_assume), "{text}");
        }
        let (mut search, mut budget) = early(&programs, notion);
        if let Ok((group, _)) = largest_group(&mut search, &study.known, &mut budget) {
            assert_eq!(group.order(), study.largest_group(notion, None).unwrap().0.order(), "{text}");
            groups += 1;
        }
    }
    assert!(refuted > 2 * missed && groups > 0, "{refuted} refuted, {missed} missed, {groups} groups");
}

use std::collections::BTreeSet;

use super::*;
use crate::limits::Stop;

fn closure(degree: usize, generators: &[Permutation]) -> BTreeSet<Permutation> {
    let mut queue = vec![Permutation::identity(degree)];
    let mut found = BTreeSet::from_iter(queue.clone());
    while let Some(element) = queue.pop() {
        queue.extend(generators.iter().map(|g| element.then(g)).filter(|product| found.insert(product.clone())));
    }
    found
}

fn random_element(random: &mut fastrand::Rng, degree: usize) -> Permutation {
    let mut points = Vec::from_iter(0..degree);
    random.shuffle(&mut points);
    let cycles = points[..random.usize(..=degree)].chunks(random.usize(2..=degree.max(2)));
    cycles.fold(Permutation::identity(degree), |product, cycle| product.then(&Permutation::cycle(degree, cycle)))
}

fn assert_is(group: &Group, expected: &BTreeSet<Permutation>, random: &mut fastrand::Rng) {
    let degree = group.degree();
    assert_eq!(group.order(), expected.len().into(), "{group:?}");
    assert_eq!(&group.elements().collect::<BTreeSet<_>>(), expected, "{group:?}");
    assert!(group.elements().next().unwrap().is_identity());
    assert!(group.generators().iter().all(|g| expected.contains(g) && !g.is_identity()));
    for element in (0..20).map(|_| random_element(random, degree)).chain(expected.iter().rev().take(20).cloned()) {
        assert_eq!(group.contains(&element), expected.contains(&element), "{element} in {group:?}");
    }
    let orbit = |point| Vec::from_iter(expected.iter().map(|g| g.apply(point)).collect::<BTreeSet<_>>());
    let orbits = Vec::from_iter((0..degree).map(orbit).collect::<BTreeSet<_>>());
    assert_eq!(group.orbits(), orbits);
    let full: usize = orbits.iter().flat_map(|orbit| 1..=orbit.len()).product();
    assert_eq!(group.symmetric_blocks(), (full == expected.len()).then_some(orbits), "{group:?}");
    assert!(group.describe().ends_with('.'));
}

fn assert_matches_closure(group: &Group, random: &mut fastrand::Rng) {
    let mut expected = closure(group.degree(), group.generators());
    assert_is(group, &expected, random);
    let points: Vec<usize> = (0..random.usize(1..3)).map(|_| random.usize(..group.degree())).collect();
    expected.retain(|element| points.iter().all(|&point| element.apply(point) == point));
    assert_is(&group.stabiliser(&points, &Limits::default()).unwrap(), &expected, random);
}

fn parsed(text: &str, degree: usize) -> Group {
    Group::parse(text, &degree.into(), &Limits::default()).unwrap()
}

#[test]
fn random_groups_match_their_closure() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..600 {
        let degree = random.usize(1..=10);
        let generators: Vec<_> = (0..random.usize(..4)).map(|_| random_element(&mut random, degree)).collect();
        let plain = Chain::new(degree, &[], &generators, &Limits::default()).unwrap();
        let mut grown = Group::trivial(degree);
        for generator in &generators {
            let before = grown.order();
            assert_eq!(grown.insert(generator.clone(), &Limits::default()).unwrap(), grown.order() > before);
        }
        let group = Group::generated(degree, generators, &Limits::default()).unwrap();
        assert_eq!(grown.order(), group.order());
        assert_eq!(group.order(), chain::product(&plain.orbit_sizes()), "{group:?}");
        if group.order() <= 720u32.into() {
            assert_matches_closure(&group, &mut random);
        }
    }
}

#[test]
fn the_families_match_their_closure() {
    let mut random = fastrand::Rng::with_seed(3);
    for (family, orders) in [
        ("Sk", [1u32, 2, 6, 24, 120, 720]),
        ("Ak", [1, 1, 3, 12, 60, 360]),
        ("Ck", [1, 2, 3, 4, 5, 6]),
        ("Dk", [1, 2, 6, 8, 10, 12]),
    ] {
        for (degree, order) in (1..).zip(orders) {
            let group = parsed(family, degree);
            assert_eq!(group.order(), order.into());
            assert_matches_closure(&group, &mut random);
        }
    }
    assert_eq!(format!("{:?}", parsed("S4", 4).generators()), "[(1 2), (1 2 3 4)]");
    assert_eq!(format!("{:?}", parsed("Sk", 2).generators()), "[(1 2)]");
}

#[test]
fn polygons_are_recognised_from_any_of_their_motions() {
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..200 {
        let degree = random.usize(3..13);
        let mut motion = || Motion { shift: random.usize(..degree), reflects: random.bool() }.permutation(degree);
        let group = Group::generated(degree, vec![motion(), motion()], &Limits::default()).unwrap();
        assert_matches_closure(&group, &mut random);
    }
}

#[test]
fn large_groups_need_no_chain() {
    let degree = 600;
    let mut random = fastrand::Rng::with_seed(5);
    let mut shuffled = || {
        let mut images = Vec::from_iter(0..degree as u32);
        random.shuffle(&mut images);
        Permutation::from_images(images).then(&Permutation::cycle(degree, &[0, 1, 2]))
    };
    let squares = [shuffled(), shuffled()].map(|element| element.then(&element)).to_vec();
    let pairs_rotate = Motion { shift: 2, reflects: false }.permutation(degree);
    let small_memory = Limits { max_memory: 1 << 16, ..Limits::default() };
    for (generators, name) in [
        (Group::symmetric(degree).generators, "S600"),
        ((1..degree).map(|point| Permutation::transposition(degree, 0, point)).collect(), "S600"),
        (squares, "A600"),
        (Group::dihedral(degree).generators, "D600"),
        (vec![Permutation::transposition(degree, 0, 1), pairs_rotate], "S2 wr C300"),
    ] {
        assert_eq!(Group::generated(degree, generators, &small_memory).unwrap().name().unwrap(), name);
    }
}

#[test]
fn the_mathieu_group_has_its_known_order() {
    let group = parsed("(1 2 3 4 5 6 7 8 9 10 11), (3 7 11 8)(4 10 5 6), (1 12)(2 11)(3 6)(4 8)(5 9)(7 10)", 12);
    assert_eq!(group.order(), 95040u32.into());
    assert_eq!(group.stabiliser(&[3, 0], &Limits::default()).unwrap().order(), 720u32.into());
}

#[test]
fn groups_are_named_and_described() {
    let lines = [
        ("()", 3),
        ("Sk", 4),
        ("Ak", 4),
        ("Ck", 5),
        ("Dk", 8),
        ("Dk", 4),
        ("(1 3 5 2 4), (2 5)(3 4)", 6),
        ("(1 3 2 4)", 4),
        ("(1,2), (3,4)", 4),
        ("(1 2), (1 2 3 4), (5 6), (5 6 7 8 9 10 11 12)", 12),
        ("(1 2), (3 4), (5 7)", 9),
        ("(1 2), (1 3)(2 4)", 4),
        ("(1 2), (1 3)(2 4), (5 6 7)", 7),
        ("(1 2)(3 4), (1 3)(2 4)", 4),
        ("(1 3)(2 4)", 4),
        ("(1 2 3 4 5), (2 3 5 4)", 5),
    ]
    .map(|(text, degree)| {
        let group = parsed(text, degree);
        format!("{text} on {degree}: {}\n  {}", group.name().unwrap_or("no name".into()), group.describe())
    });
    insta::assert_snapshot!(lines.join("\n"));
}

#[test]
fn bad_groups_are_explained() {
    let errors = ["", "é", "Sn", "S4", "(1 2", "(1 2),", "(1,)", "(1 2) x", "(0 1)", "(1 4)", "(1 2 1)", "(1 2)(2 3)"]
        .map(|text| match Group::parse(text, &3.into(), &Limits::default()) {
            Err(Stop::Error(error)) => error.render(false),
            other => panic!("{text} gave {other:?}"),
        });
    insta::assert_snapshot!(errors.concat());
}

#[test]
fn cycle_notation_reads_back() {
    let mut random = fastrand::Rng::with_seed(6);
    for element in (0..50).map(|_| random_element(&mut random, 11)).filter(|element| !element.is_identity()) {
        assert_eq!(parsed(&element.to_string(), 11).generators(), [element]);
    }
    assert_eq!(parsed("(1 2 3)", 3).generators()[0].images(), [1, 2, 0]);
    assert_eq!(Permutation::identity(3).to_string(), "()");
}

#[test]
fn a_large_polygon_has_one_mirror_through_a_corner() {
    let mirror = Group::dihedral(100_000).stabiliser(&[5], &Limits::default()).unwrap();
    assert_eq!((mirror.order(), mirror.orbits().len()), (2u32.into(), 50_001));
}

#[test]
fn groups_on_two_sorts_are_read_shown_and_described() {
    let mut sorts = Sorts::from(3);
    let out = sorts.add("Out");
    sorts.set_size(out, 4);
    let texts = [
        "Sk",
        "Ck x Sk",
        "1×D4",
        "(1 2) Out(1 3)(2 4), (2 3)",
        "Out(1 2 3) proc(1 2 3)",
        "Sk x Sk x 1",
        "S3",
        "Sk x Q",
        "out(1 2)",
        "Out(1 5)",
        "Out(1 2)(2 3)",
    ];
    let lines = texts.map(|text| match Group::parse(text, &sorts, &Limits::default()) {
        Ok(group) => {
            let shown = group.generators().iter().map(|g| sorts.show(g)).collect::<Vec<_>>().join(", ");
            assert_eq!(Group::parse(&shown, &sorts, &Limits::default()).unwrap().generators(), group.generators());
            format!("{text}: <{shown}>, order {}\n  {}\n", group.order(), group.describe())
        }
        Err(Stop::Error(error)) => error.render(false),
        Err(other) => panic!("{text} gave {other:?}"),
    });
    let Err(Stop::Error(one_sort)) = Group::parse("Sk x 1", &3.into(), &Limits::default()) else { panic!("accepted") };
    insta::assert_snapshot!(lines.concat() + &one_sort.render(false));
}

//! The ports of a set that a model's text cannot tell apart have the same rate, so a chain need follow only one of them.

use super::Arbiter;
use crate::group::Group;
use crate::model::Structure;

pub struct Alike {
    /// It keeps the model, the set, and each port that is followed.
    pub group: Group,
    /// For each port of the set, the one that is followed in its place.
    pub followed: Vec<usize>,
}

impl Alike {
    /// `None` unless each port is an element of a sort, and the text lets some be permuted freely.
    pub fn of_set(arbiter: &Arbiter, set: &[usize]) -> Option<Alike> {
        let program = arbiter.program.filter(|_| !arbiter.symmetries.is_empty())?;
        let (sorts, inputs) = (&program.model.sorts, &arbiter.machine.alphabet().inputs);
        let mut port_at = vec![None; sorts.points()];
        for (port, [request, _]) in arbiter.handshakes()?.into_iter().enumerate() {
            let [point] = inputs.processes_of(request)[..] else { return None };
            if port_at[point].replace(port).is_some() {
                return None;
            }
        }
        let member = |point: usize| set.binary_search(&port_at[point]?).ok();
        let (mut blocks, mut followed) = (Vec::new(), set.to_vec());
        for block in Structure::of(&program.model).group().symmetric_blocks()? {
            let (asking, idle): (Vec<usize>, Vec<usize>) = block.into_iter().partition(|&it| member(it).is_some());
            let members: Vec<usize> = asking.iter().filter_map(|&point| member(point)).collect();
            members.iter().for_each(|&own| followed[own] = set[members[0]]);
            blocks.extend([Vec::from_iter(asking.into_iter().skip(1)), idle].into_iter().filter(|it| it.len() > 1));
        }
        (!blocks.is_empty())
            .then(|| Alike { group: Group::product_of_symmetric(sorts.points(), &blocks).on(sorts), followed })
    }
}

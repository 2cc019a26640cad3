//! Makes a run fit to be read: without the steps and the high inputs that it does not need.

use std::ops::Range;

use super::safety::shorten;
use super::simulation::Lanes;
use super::system::{Run, System};
use crate::gates::Lit;

/// For the search for a shortest run, and for each pass of edits.
const SHORTENING_WORK: u64 = 1 << 20;
const EDITING_WORK: u64 = 1 << 20;

/// Lowers an input in some steps, or else leaves those steps out.
struct Edit {
    steps: Range<usize>,
    input: Option<usize>,
}

struct Editor<'s> {
    system: &'s System,
    bad: Lit,
    run: Run,
    is_left_out: Vec<bool>,
}

impl Editor<'_> {
    /// Lane n has the first n + 1 edits. Gives the lanes that still get to a bad step.
    async fn try_edits(&self, edits: &[Edit]) -> u64 {
        let (mut lanes, mut alive, mut reached) = (Lanes::all_in(self.system, &self.run.start), u64::MAX, 0);
        for (step, inputs) in self.run.inputs.iter().enumerate().filter(|&(step, _)| !self.is_left_out[step]) {
            let mut moving = u64::MAX;
            lanes.set_inputs(inputs);
            for (lane, edit) in edits.iter().enumerate().filter(|(_, edit)| edit.steps.contains(&step)) {
                let unedited = !(u64::MAX << lane);
                match edit.input.map(|input| self.system.inputs[input]) {
                    Some(input) => lanes.set(input, lanes.get(input) & unedited),
                    None => moving &= unedited,
                }
            }
            lanes.evaluate();
            reached |= lanes.get(self.bad) & alive & moving;
            alive &= lanes.get(self.system.allowed) | !moving;
            lanes.advance(moving);
            self.system.meter.spend(8).await;
        }
        reached
    }

    /// Makes each edit in turn that keeps the run bad.
    async fn edit(&mut self, mut edits: &[Edit]) {
        while !edits.is_empty() {
            let tried = &edits[..edits.len().min(64)];
            let kept = (self.try_edits(tried).await.trailing_ones() as usize).min(tried.len());
            for Edit { steps, input } in &tried[..kept] {
                match *input {
                    Some(input) => self.run.inputs[steps.clone()].iter_mut().for_each(|step| step[input] = false),
                    None => self.is_left_out[steps.clone()].fill(true),
                }
            }
            edits = &edits[tried.len().min(kept + 1)..];
        }
    }

    /// One pass. The run then ends with its first bad step.
    async fn pass(&mut self, edits: Vec<Edit>) {
        let system = self.system;
        self.is_left_out = vec![false; self.run.inputs.len()];
        system.meter.within(EDITING_WORK, self.edit(&edits)).await;
        let (mut lanes, steps) = (Lanes::all_in(system, &self.run.start), std::mem::take(&mut self.run.inputs));
        for (inputs, _) in steps.into_iter().zip(&self.is_left_out).filter(|(_, is_left_out)| !**is_left_out) {
            lanes.set_inputs(&inputs);
            lanes.evaluate();
            self.run.inputs.push(inputs);
            if lanes.get(self.bad) != 0 {
                break;
            }
            lanes.advance(u64::MAX);
        }
    }
}

/// With fewer high inputs, and with fewer steps unless it `is_shortest`.
pub async fn edited(system: &System, bad: Lit, mut run: Run, is_shortest: bool) -> Run {
    run.inputs.iter_mut().for_each(|inputs| inputs.resize(system.inputs.len(), false));
    let mut editor = Editor { system, bad, run, is_left_out: Vec::new() };
    if !is_shortest {
        let steps = editor.run.inputs.len();
        let lengths = std::iter::successors(Some(steps.div_ceil(2)), |&length| (length > 1).then_some(length / 2));
        let chunks = |length: usize| (0..steps).step_by(length).map(move |first| first..steps.min(first + length));
        editor.pass(lengths.flat_map(chunks).map(|steps| Edit { steps, input: None }).collect()).await;
    }
    let steps = editor.run.inputs.len();
    editor.pass((0..system.inputs.len()).map(|input| Edit { steps: 0..steps, input: Some(input) }).collect()).await;
    // A request that is held can only be lowered from its first step on.
    let mut edits = Vec::new();
    for input in 0..system.inputs.len() {
        let high = editor.run.inputs.iter().enumerate().filter(|(_, inputs)| inputs[input]);
        edits.extend(high.map(|(step, _)| Edit { steps: step..step + 1, input: Some(input) }));
    }
    editor.pass(edits).await;
    editor.run
}

/// Also says whether no bad run is shorter.
pub async fn tidied(system: &System, bad: Lit, run: Run) -> (Run, bool) {
    let (run, is_shortest) = shorten(system, bad, run, SHORTENING_WORK).await;
    (edited(system, bad, run, is_shortest).await, is_shortest)
}

//! The paths of a step once the mover and the inputs are settled.

use super::{Flow, ModelStepper, Request};
use crate::ir::{Draft, Ref};
use crate::lower::frame::NOBODY;
use crate::lower::movers::Instance;
use crate::lower::outcomes::Outcomes;

impl ModelStepper<'_> {
    /// The distribution for the inputs as they stand. A path may decide more of them, as false; the paths before it
    /// did not read those, so they stay valid.
    pub(super) fn leaf(&mut self, request: Request, draft: &mut Draft) -> Flow<Ref> {
        let program = self.program;
        self.frame.path_clock += 1;
        for assume in &program.assumes {
            if !assume.holds(&mut self.frame)? {
                self.frame.spend(1)?;
                draft.spend(1)?;
                self.count_paths(1, request, draft)?;
                return Ok(draft.end_leaf());
            }
        }
        // A step on a given input is a replay, and shares as little as it can with the search that it confirms.
        if request.input.is_none()
            && self.frame.draws.dice.is_none()
            && let Some(product) = &mut self.product
            && product.begin(program, &mut self.frame, request.state)?
        {
            self.add_product(request, draft)?;
        } else {
            self.add_joint_paths(request, draft)?;
        }
        Ok(draft.end_leaf())
    }

    #[inline(always)]
    fn add_product(&mut self, request: Request, draft: &mut Draft) -> Flow<()> {
        self.frame.instance = NOBODY;
        loop {
            let (product, frame) = (self.product.as_mut().expect("it has begun"), &mut self.frame);
            let (are_distinct, epilogue) = (product.are_distinct, &self.program.epilogue);
            // A move that is not enabled must not look at the limits, since it does not when the cache knows it.
            let Some((table, batch)) = product.next_batch(frame)?.filter(|it| !it.1.is_empty()) else { return Ok(()) };
            let (masses, paths) = (&table.masses[batch.clone()], batch.len());
            if are_distinct && epilogue.is_none() && table.width == Outcomes::SHORT {
                draft.add_new_branches(table.short_keys(batch, request.state[0]), masses)?;
            } else {
                for (outcome, mass) in batch.zip(masses) {
                    frame.begin_path(request.state);
                    table.apply(outcome, request.state, frame);
                    epilogue.iter().try_for_each(|epilogue| epilogue(frame))?;
                    frame.spend_on(mass)?;
                    if are_distinct {
                        draft.add_new_branch(&frame.letter, &frame.next, mass.clone())?;
                    } else if !draft.add_branch_or_mass(&frame.letter, &frame.next, mass.clone())? {
                        draft.spend(self.wasted_path_work)?;
                    }
                }
            }
            self.count_paths(paths, request, draft)?;
        }
    }

    /// Runs all moving instances for each path.
    #[inline(never)]
    fn add_joint_paths(&mut self, request: Request, draft: &mut Draft) -> Flow<()> {
        let program = self.program;
        // Guards draw nothing, so all paths of a leaf take the same rules.
        self.taken.clear();
        for instance in program.moving(self.frame.mover) {
            self.frame.instance = instance as u32;
            if let Some(rule) = program.rule_taken(&mut self.frame, instance)? {
                self.taken.push((instance, rule));
            }
        }
        if self.taken.is_empty() && !program.moves.is_empty() {
            return Ok(());
        }
        loop {
            let frame = &mut self.frame;
            frame.undo_effects(request.state);
            for &(instance, rule) in &self.taken {
                let Instance { process, own } = program.instances[instance];
                frame.instance = instance as u32;
                program.processes[process].run(frame, own, rule)?;
            }
            frame.instance = NOBODY;
            if let Some(epilogue) = &program.epilogue {
                frame.path_clock += 1;
                epilogue(frame)?;
            }
            let mass = frame.draws.mass().clone();
            frame.spend_on(&mass)?;
            if !draft.add_branch_or_mass(&frame.letter, &frame.next, mass)? {
                draft.spend(self.wasted_path_work)?;
            }
            self.count_paths(1, request, draft)?;
            if !self.frame.draws.advance() {
                return Ok(());
            }
        }
    }
}

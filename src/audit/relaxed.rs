//! One port of a model whose steps treat the ports alike, against rivals that may withdraw their requests.
//!
//! That leaves the rivals interchangeable, so an order of K ports has K states and not K!. The adversary only gains by
//! it, so a bound still holds. A run counts only if it is also one in which the rivals keep asking.

use std::sync::{Arc, OnceLock};

use super::rules::set;
use super::systems::Chances;
use super::{Arbiter, Found, Held, Question, Shown};
use crate::budget::Budget;
use crate::group::Group;
use crate::ir::{Alphabet, Axis, Family, Loaded, Machine, Monitor, Monitored, Path, Pause, Runner, Seen, StepCost};
use crate::ir::{Stepper, Watcher, has_bit};
use crate::limits::{Limit, Limits, Stop};
use crate::lower::Program;
use crate::marked::{Bound, Duty, Engine, Fairness, Mark, Marked, MarkedGates, Reached, Searcher};
use crate::marked::{ShowTrap, ShowWait, Target, Wait};
use crate::model::{Model, Structure};
use crate::quotient::{Quotient, sorted_start};

/// The watched port waits, and it does so while nobody is served. Then come one or more served, two or more, and so on.
const WAITS: usize = 0;
const IDLES: usize = 1;
const SERVED: usize = 2;

/// Keeps one port to its protocol. Its outputs say nothing of which rival is served.
#[derive(Clone, Copy)]
struct Watching<'r> {
    ports: &'r [[u32; 2]],
    port: usize,
    tied: &'r [(u32, bool)],
}

impl Monitor for Watching<'_> {
    fn signals(&self) -> Vec<Family> {
        vec![Family::new(String::new(), vec![Axis::Range(1, (SERVED + self.ports.len()) as i64)])]
    }

    fn reads(&self, input: u32) -> bool {
        self.ports.iter().any(|&[request, _]| request == input) || self.tied.iter().any(|it| it.0 == input)
    }

    fn memory_words(&self) -> usize {
        1
    }

    fn watcher(&self) -> Box<dyn Watcher + '_> {
        Box::new(*self)
    }

    fn describe(&self, _: &[u64]) -> Vec<(String, String)> {
        Vec::new()
    }
}

impl Watcher for Watching<'_> {
    fn step(&mut self, waited: &[u64], seen: &Seen, waits: &mut [u64], letter: &mut [u64]) -> Result<(), Pause> {
        let ([request, grant], mut served) = (self.ports[self.port], 0);
        let asks = seen.input(request)?;
        if has_bit(waited, 0) && !asks {
            return Err(Pause::Reject);
        }
        for &(signal, level) in self.tied {
            if seen.input(signal)? != level {
                return Err(Pause::Reject);
            }
        }
        for &[request, grant] in self.ports {
            served += usize::from(seen.output(grant) && seen.input(request)?);
        }
        (0..served).for_each(|count| set(letter, SERVED + count));
        if asks && !seen.output(grant) {
            set(waits, 0);
            set(letter, WAITS);
            (served == 0).then(|| set(letter, IDLES));
        }
        Ok(())
    }
}

/// What the systems of all ports share.
pub struct Relaxation<'m> {
    arbiter: &'m Arbiter<'m>,
    program: &'m Program,
    ports: Vec<[u32; 2]>,
    tied: Arc<[(u32, bool)]>,
    /// Each port's element of a sort.
    points: Vec<usize>,
    /// The steps let each be permuted freely.
    blocks: Vec<Vec<usize>>,
    chances: Option<Chances>,
    /// For each port, the model with fewer starts, if there is one.
    sorted: Vec<OnceLock<Option<Program>>>,
}

impl<'m> Relaxation<'m> {
    /// `None` unless each port is a request and a grant of one element, and the steps treat three of those alike.
    pub fn new(held: &Held<'m>) -> Option<Relaxation<'m>> {
        let (arbiter, tied) = (held.arbiter, held.tied());
        let (program, ports) = (arbiter.program?, arbiter.handshakes().filter(|_| !arbiter.bus.has_transactions())?);
        let Alphabet { inputs, outputs, .. } = program.alphabet();
        let point = |&[request, grant]: &[u32; 2]| match inputs.processes_of(request)[..] {
            [point] if outputs.processes_of(grant) == [point] => Some(point),
            _ => None,
        };
        let points: Vec<usize> = ports.iter().map(point).collect::<Option<_>>()?;
        let steps = Structure::of(&Model { setup: Vec::new(), ..Model::clone(&program.model) }).group();
        let keeps_ports = steps.generators().iter().map(|it| program.alphabet().renaming(it)).all(|renaming| {
            ports.iter().all(|it| ports.contains(&[renaming.inputs[it[0] as usize], renaming.outputs[it[1] as usize]]))
                && tied.iter().all(|&(signal, level)| tied.contains(&(renaming.inputs[signal as usize], level)))
        });
        let blocks = steps.symmetric_blocks().filter(|_| keeps_ports)?;
        blocks.iter().any(|block| block.len() > 2 && points.contains(&block[0])).then(|| Relaxation {
            chances: arbiter.chances_of_other_inputs(),
            sorted: ports.iter().map(|_| OnceLock::new()).collect(),
            arbiter,
            program,
            ports,
            tied,
            points,
            blocks,
        })
    }

    fn system(&self, port: usize, is_halved: bool) -> Relaxed<'_> {
        let (model, point) = (&self.program.model, self.points[port]);
        let rivals = self.blocks.iter().map(|block| Vec::from_iter(block.iter().copied().filter(|&it| it != point)));
        let rivals: Vec<Vec<usize>> = rivals.filter(|block| block.len() > 1).collect();
        let group = Group::product_of_symmetric(model.sorts.points(), &rivals).on(&model.sorts);
        let sorted = self.sorted[port].get_or_init(|| {
            let with_start = Structure::of(model).group();
            let keeps_start = group.generators().iter().all(|it| with_start.contains(it));
            sorted_start(model, &group).filter(|_| keeps_start).map(Program::new)
        });
        let program = sorted.as_ref().unwrap_or(self.program);
        let machine = Monitored::new(program as &dyn Machine, Watching { ports: &self.ports, port, tied: &self.tied });
        Relaxed { program, machine, chances: self.chances.as_ref().filter(|_| is_halved), group }
    }

    fn mark(&self, signal: usize) -> Mark {
        Mark::With((self.program.alphabet().outputs.len() + signal) as u32)
    }

    /// The same run with each request kept up until it is granted, if that changes nothing else.
    fn with_requests_held(&self, run: Path, limits: &Limits) -> Result<Path, Stop> {
        let mut run = self.arbiter.unmarked(run);
        let lap = run.repeats_from.map_or(0..0, |first| first..run.steps.len());
        let order: Vec<usize> = (0..run.steps.len()).chain(lap.clone()).chain(lap).collect();
        for (&before, &after) in order.iter().zip(order.iter().skip(1)) {
            let step = &run.steps[before];
            let waits = |it: &&[u32; 2]| step.input.signals.contains(&it[0]) && !step.letter.contains(&it[1]);
            let held: Vec<u32> = self.ports.iter().filter(waits).map(|&[request, _]| request).collect();
            let signals = &mut run.steps[after].input.signals;
            signals.extend(held);
            signals.sort_unstable();
            signals.dedup();
        }
        let (mut runner, word) = (Runner::new(self.program, limits), run.word());
        for (at, step) in run.steps.iter().enumerate() {
            let branches = runner.step(&Some(run.state(at).clone()), &word[..=at])?;
            if !branches.iter().any(|(letter, next, _)| *letter == step.letter && next.as_ref() == Some(&step.next)) {
                return Err(no_answer());
            }
        }
        Ok(run)
    }
}

fn no_answer() -> Stop {
    Limit::Other("that turns on whether the other ports keep asking".to_owned()).into()
}

struct Relaxed<'r> {
    program: &'r Program,
    machine: Monitored<'r, Watching<'r>>,
    /// If the adversary has only the requests.
    chances: Option<&'r Chances>,
    group: Group,
}

impl Machine for Relaxed<'_> {
    fn alphabet(&self) -> &Alphabet {
        self.machine.alphabet()
    }

    fn state_words(&self) -> usize {
        self.machine.state_words()
    }

    fn stepper(&self) -> Box<dyn Stepper + '_> {
        match self.chances {
            Some(chances) => Loaded::within_assumptions(&self.machine, chances).into_stepper(),
            None => self.machine.stepper(),
        }
    }

    fn step_cost(&self) -> StepCost {
        self.machine.step_cost()
    }

    fn describe(&self, state: &[u64]) -> Vec<(String, String)> {
        self.machine.describe(state)
    }
}

impl<'r> Marked<'r> for Relaxed<'r> {
    fn machine(&self) -> &dyn Machine {
        self
    }

    fn marks(&self) -> Vec<u32> {
        (self.program.alphabet().outputs.len() as u32..self.alphabet().outputs.len() as u32).collect()
    }

    fn may_fail(&self) -> bool {
        false
    }

    fn quotient(&self, _: Option<usize>) -> Quotient<'_> {
        Quotient::of_steps(self, self.program, &self.group, self.marks())
    }

    fn has_gates(&self) -> bool {
        false
    }

    fn gates(&self, _: &mut Budget) -> Result<MarkedGates<'r>, Limit> {
        unreachable!("it has none")
    }
}

/// One engine at work on one port. A question that this cannot settle ends with a limit.
pub struct RelaxedAuditor<'r> {
    relaxation: &'r Relaxation<'r>,
    /// With all inputs the adversary's, and with only the requests.
    searchers: [Box<dyn Searcher + 'r>; 2],
    served: Vec<Mark>,
    most_at_once: Shown<Bound>,
}

impl<'r> RelaxedAuditor<'r> {
    pub fn new(relaxation: &'r Relaxation<'r>, port: usize, engine: &dyn Engine) -> Result<Self, &'static str> {
        let open = |is_halved| engine.open(Arc::new(relaxation.system(port, is_halved)));
        Ok(RelaxedAuditor {
            relaxation,
            searchers: [open(false)?, open(true)?],
            served: (0..relaxation.ports.len()).map(|count| relaxation.mark(SERVED + count)).collect(),
            most_at_once: Shown { value: Bound::Finite(0), run: None },
        })
    }

    pub fn bytes(&self) -> usize {
        self.searchers.iter().map(|searcher| searcher.bytes()).sum()
    }

    fn longest(&mut self, weight: &[Mark], budget: &mut Budget) -> Result<Found, Stop> {
        let wait = Wait::throughout(self.relaxation.mark(WAITS));
        let longest = self.searchers[0].longest_wait(wait, weight, ShowWait::Longest { unless: &[] }, budget)?;
        let run = longest.run.map(|run| self.relaxation.with_requests_held(run, &budget.limits)).transpose()?;
        Ok(Found::Count(Shown { value: longest.bound.expect("it is shown only once it is known"), run }))
    }

    /// Denies a trap, or else has no answer.
    fn no_trap(&mut self, signal: usize, duties: Vec<Duty>, budget: &mut Budget) -> Result<Found, Stop> {
        let searcher = &mut self.searchers[usize::from(signal == IDLES && self.relaxation.chances.is_some())];
        let (wait, fairness) =
            (Wait::throughout(self.relaxation.mark(signal)), Fairness { duties, ..Fairness::default() });
        match searcher.fair_trap(wait, &fairness, ShowTrap::Nothing, budget)? {
            None => Ok(Found::Truth(Shown { value: false, run: None })),
            Some(_) => Err(no_answer()),
        }
    }

    fn most_at_once(&mut self, budget: &mut Budget) -> Result<Found, Stop> {
        while let Bound::Finite(most) = self.most_at_once.value {
            let target = Target { marks: &self.served, at_least: most + 1, run_shorter_than: Some(usize::MAX) };
            let Reached::Yes(Some(run)) = self.searchers[0].reach(&target, budget)? else { break };
            let run = Some(self.relaxation.with_requests_held(run, &budget.limits)?);
            self.most_at_once = Shown { value: Bound::Finite(most + 1), run: run.filter(|_| most > 0) };
        }
        Ok(Found::Count(self.most_at_once.clone()))
    }

    /// The question is about its port.
    pub fn answer(&mut self, question: Question, budget: &mut Budget) -> Result<Found, Stop> {
        match question {
            Question::MostAtOnce => self.most_at_once(budget),
            Question::Wait(_) => self.longest(&[Mark::Always], budget),
            Question::Overtakes(_) => self.longest(&self.served.clone(), budget),
            Question::Starves(_) => {
                self.no_trap(WAITS, vec![Duty { when: Mark::Always, then: self.served.clone() }], budget)
            }
            Question::Blocked(_) => self.no_trap(IDLES, Vec::new(), budget),
            Question::Stuck(_) if self.relaxation.arbiter.can_go_quiet() => self.no_trap(IDLES, Vec::new(), budget),
            // Where no wait lasts, no port is stuck.
            Question::Stuck(_) => match self.longest(&[Mark::Always], budget)?.count().value {
                Bound::Finite(_) => Ok(Found::Truth(Shown { value: false, run: None })),
                Bound::Unbounded => Err(no_answer()),
            },
            _ => Err(no_answer()),
        }
    }
}

//! An audit's runs as a test of the design. The ports keep to their protocol whatever the design now does, and the
//! test fails only if that still shows the finding.

use std::io::{self, Write};

use super::{Bench, Run, Writer, begin_module, identifier, string};
use crate::circuit::Harness;
use crate::gates::{Bus, Gate, Lit, Signal};

/// Random inputs that break an assumption are drawn again so many times.
const MOST_DRAWS: usize = 64;

/// What must not happen. The first number is that of a port.
#[derive(Clone, Copy)]
pub enum Breach {
    WaitsBeyond(usize, u64),
    OvertakenBeyond(usize, u64),
    /// It waits more steps than this, while no rival is served and none is in a transaction.
    IdleBeyond(usize, u64),
    Multiple,
    Interrupted,
    /// More has left than was served, or more than this is under way.
    Unbalanced(u64),
    /// In the end, the first has more than so many thousandths of what it and the second have been served.
    Outweighs(usize, usize, u64),
}

pub struct Test {
    pub breach: Breach,
    /// How often the run's loop, or else its last step, is taken.
    pub rounds: u64,
    /// The input signals that are random meanwhile, along with the coins.
    pub random: Option<Vec<u32>>,
    /// Meanwhile each port ends its transaction and stays away. Its conditions hold with their signals high.
    pub winds_down: bool,
}

fn pin(harness: &Harness, is_output: bool, pin: usize) -> String {
    let ports = harness.interface.ports.iter().filter(|port| port.is_output == is_output);
    let mut places = ports.filter_map(|port| Some((port, port.pins.iter().position(|&it| it == pin)?)));
    match places.next() {
        Some((port, _)) if port.pins.len() == 1 => identifier(&port.name),
        Some((port, place)) => format!("{}[{place}]", identifier(&port.name)),
        None => "1'b0".to_owned(),
    }
}

fn gate(lit: Lit) -> String {
    format!("{}ptxc_gate{}", if lit.is_inverted() { "!" } else { "" }, lit.gate())
}

/// From the first.
fn vector(lits: impl DoubleEndedIterator<Item = Lit>) -> String {
    format!("{{{}}}", Vec::from_iter(lits.rev().map(gate)).join(", "))
}

impl<'a> Writer<'a> {
    fn input_pin(&self, signal: u32) -> String {
        pin(self.harness, false, self.harness.inputs[signal as usize].0)
    }

    /// Those that the conditions read.
    fn input_pins(&self, bus: &Bus, conditions: impl IntoIterator<Item = Lit>) -> Vec<String> {
        let pin = |signal| if let Signal::Input(input) = signal { Some(self.input_pin(input)) } else { None };
        bus.support(conditions).into_iter().filter_map(pin).collect()
    }

    fn conditions(&mut self, bus: &Bus) -> io::Result<()> {
        let harness = self.harness;
        let level = |is_output, (at, level): (usize, bool)| {
            format!("{} === 1'b{}", pin(harness, is_output, at), u8::from(level))
        };
        for (number, &source) in bus.aig.gates.iter().enumerate() {
            let value = match (source, Signal::of(source)) {
                (Gate::And(a, b), _) => format!("{} && {}", gate(a), gate(b)),
                (_, Some(Signal::Input(input))) => level(false, harness.inputs[input as usize]),
                (_, Some(Signal::Output(output))) => {
                    let any = |pins: &Vec<_>| {
                        format!("({})", Vec::from_iter(pins.iter().map(|&it| level(true, it))).join(" || "))
                    };
                    Vec::from_iter(harness.outputs[output as usize].iter().map(any)).join(" && ")
                }
                _ => "1'b0".to_owned(),
            };
            writeln!(self.out, "    wire ptxc_gate{number} = {value};")?;
        }
        let (ports, high) = (|| bus.ports.iter(), bus.ports.len() - 1);
        let conditions = [
            ("asks", vector(ports().map(|port| port.asks))),
            ("granted", vector(ports().map(|port| port.is_granted))),
            ("last", vector(ports().map(|port| port.is_last))),
            ("holds", vector(ports().map(|port| port.holds))),
        ];
        conditions
            .iter()
            .try_for_each(|(name, value)| writeln!(self.out, "    wire [{high}:0] ptxc_{name} = {value};"))?;
        writeln!(self.out, "    wire [{}:0] ptxc_target [0:{high}];", bus.ports[0].target.len())?;
        for (number, port) in ports().enumerate() {
            writeln!(
                self.out,
                "    assign ptxc_target[{number}] = {};",
                vector(port.target.iter().copied().chain([Lit::FALSE]))
            )?;
        }
        writeln!(self.out, "    wire [{high}:0] ptxc_served = ptxc_asks & ptxc_granted;")?;
        writeln!(self.out, "    reg [{high}:0] ptxc_waited = 0, ptxc_open = 0;\n")
    }

    fn winding_down(&self, bus: &Bus) -> String {
        let mut lines = String::new();
        for (number, port) in bus.ports.iter().enumerate() {
            let asks = if bus.is_held { "1'b0".to_owned() } else { format!("ptxc_open[{number}]") };
            for (lits, value) in [(vec![port.asks, port.holds], &*asks), (vec![port.is_last], "1'b1")] {
                for signal in bus.support(lits) {
                    let Signal::Input(input) = signal else { continue };
                    let (pin, level) = (self.input_pin(input), u8::from(self.harness.inputs[input as usize].1));
                    lines += &format!("      if (ptxc_draws) {pin} = {value} == 1'b{level};\n");
                }
            }
        }
        lines
    }

    /// `ptxc_step` takes one cycle, in which a port that waited asks as it did.
    fn step_task(&mut self, bus: &Bus, test: &Test, title: &str) -> io::Result<()> {
        let mut kept: Vec<(String, String)> = Vec::new();
        for (number, port) in bus.ports.iter().enumerate() {
            for (lits, also) in [
                (vec![port.asks, port.holds], String::new()),
                (port.target.clone(), format!(" || ptxc_open[{number}]")),
            ] {
                kept.extend(
                    self.input_pins(bus, lits).into_iter().map(|pin| (format!("ptxc_waited[{number}]{also}"), pin)),
                );
            }
        }
        let mut neighbours = String::new();
        for (number, port) in bus.neighbours.iter().enumerate() {
            writeln!(self.out, "    reg ptxc_also_waited{number} = 0;")?;
            neighbours +=
                &format!("      ptxc_also_waited{number} = {} && !({});\n", gate(port.asks), gate(port.is_granted));
            kept.extend(
                self.input_pins(bus, [port.asks]).into_iter().map(|pin| (format!("ptxc_also_waited{number}"), pin)),
            );
        }
        let lines = |line: &dyn Fn(usize, &(String, String)) -> String| {
            String::from_iter(kept.iter().enumerate().map(|(at, it)| line(at, it)))
        };
        let keep = lines(&|at, (when, pin)| format!("      if ({when}) {pin} = ptxc_before[{at}];\n"));
        let keep = if test.winds_down { self.winding_down(bus) + &keep } else { keep };
        let remember = lines(&|at, (_, pin)| format!("      ptxc_before[{at}] = {pin};\n"));
        let coins =
            self.harness.coins.iter().filter(|_| test.random.is_some()).map(|&coin| pin(self.harness, false, coin));
        let random =
            test.random.iter().flatten().map(|&input| self.input_pin(input)).chain(coins).filter(|pin| pin != "1'b0");
        let draw = String::from_iter(random.map(|pin| format!("        {pin} = $random(ptxc_seed) < 0;\n")));
        let leaving = String::from_iter(bus.sinks.iter().map(|&sink| format!(" - ({} ? 1 : 0)", gate(sink))));
        let (port, other, fails) = match test.breach {
            Breach::WaitsBeyond(port, most) => (port, 0, format!("ptxc_wait > {most}")),
            Breach::OvertakenBeyond(port, most) => (port, 0, format!("ptxc_overtakes > {most}")),
            Breach::IdleBeyond(port, most) => (port, 0, format!("ptxc_idle > {most}")),
            Breach::Multiple => (0, 0, "ptxc_multiple".to_owned()),
            Breach::Interrupted => (0, 0, "ptxc_interrupted".to_owned()),
            Breach::Unbalanced(most) => (0, 0, format!("ptxc_under_way < 0 || ptxc_under_way > {most}")),
            Breach::Outweighs(port, other, _) => (port, other, "1'b0".to_owned()),
        };
        let (ports, assumed, title) = (bus.ports.len(), gate(bus.stated), string(title));
        writeln!(
            self.out,
            "    reg [{}:0] ptxc_before;
    reg ptxc_multiple = 0, ptxc_interrupted = 0, ptxc_failed = 0;
    integer ptxc_wait = 0, ptxc_overtakes = 0, ptxc_idle = 0, ptxc_under_way = 0, ptxc_own = 0, ptxc_others = 0;
    integer ptxc_seed = 1, ptxc_p, ptxc_q;

    task ptxc_step(input ptxc_draws); begin
{keep}      #1 for (ptxc_p = 0; ptxc_draws && ptxc_p < {MOST_DRAWS} && (ptxc_p == 0 || !({assumed})); ptxc_p = ptxc_p + 1) begin
{draw}        #0.01;
      end
      #3 ptxc_open = ptxc_open & ptxc_holds;
      ptxc_waited = ptxc_asks & ~ptxc_granted;
      ptxc_wait = ptxc_wait + 1;
      ptxc_idle = ptxc_idle + 1;
      for (ptxc_p = 0; ptxc_p < {ports}; ptxc_p = ptxc_p + 1) begin
        if (ptxc_served[ptxc_p]) ptxc_under_way = ptxc_under_way + 1;
        if (ptxc_target[ptxc_p] == ptxc_target[{port}]) begin
          if (ptxc_served[ptxc_p] && !ptxc_open[ptxc_p]) ptxc_overtakes = ptxc_overtakes + 1;
          if (ptxc_served[ptxc_p] || ptxc_open[ptxc_p] && !ptxc_waited[ptxc_p]) ptxc_idle = 0;
        end
        for (ptxc_q = 0; ptxc_q < {ports}; ptxc_q = ptxc_q + 1)
          if (ptxc_q != ptxc_p && ptxc_target[ptxc_q] == ptxc_target[ptxc_p] && ptxc_served[ptxc_q]) begin
            if (ptxc_served[ptxc_p]) ptxc_multiple = 1;
            if (ptxc_served[ptxc_p] || ptxc_open[ptxc_p]) ptxc_interrupted = 1;
          end
      end
      if (!ptxc_waited[{port}]) {{ptxc_wait, ptxc_overtakes, ptxc_idle}} = 0;
      if (ptxc_served[{port}]) ptxc_own = ptxc_own + 1;
      if (ptxc_served[{other}]) ptxc_others = ptxc_others + 1;
      ptxc_under_way = ptxc_under_way{leaving};
      ptxc_open = (ptxc_open | ptxc_served) & ~(ptxc_served & ptxc_last);
      if (({fails}) && !ptxc_failed) begin ptxc_failed = 1; ptxc_fails({title}); end
{remember}{neighbours}      ptxc_tick;
    end endtask\n",
            kept.len()
        )
    }

    fn test(&mut self, bus: &Bus, run: &'a Run, test: &Test, number: usize) -> io::Result<()> {
        let stimulus = &run.stimulus;
        writeln!(self.out, "\n  generate if (1) begin : test{number}")?;
        self.instance()?;
        self.conditions(bus)?;
        self.step_task(bus, test, run.title)?;
        self.begin(stimulus)?;
        let first = run.repeats_from.unwrap_or(stimulus.cycles.len() - 1);
        for (position, cycle) in stimulus.cycles.iter().enumerate() {
            self.driven = None;
            self.drive(&cycle.inputs)?;
            writeln!(self.out, "      ptxc_step(0); // Cycle {}.", position + 1)?;
        }
        writeln!(self.out, "      repeat ({}) begin", test.rounds)?;
        for cycle in &stimulus.cycles[first..] {
            self.driven = None;
            self.drive(&cycle.inputs)?;
            writeln!(self.out, "      ptxc_step({});", u8::from(test.random.is_some()))?;
        }
        writeln!(self.out, "      end")?;
        if let Breach::Outweighs(.., most) = test.breach {
            writeln!(
                self.out,
                "      if (ptxc_own * 1000 > (ptxc_own + ptxc_others) * {most}) ptxc_fails({});",
                string(run.title)
            )?;
        }
        self.end()
    }
}

/// There is a test for each of the bench's runs.
pub fn write_regression(out: &mut dyn Write, bench: &Bench, bus: &Bus, tests: &[Test]) -> io::Result<()> {
    let verdict = "if (ptxc_passes) $display(\"PASS\"); else $fatal(1, \"a finding of the audit stands\");";
    begin_module(out, tests.len(), "FAIL:", verdict)?;
    for ((run, test), number) in bench.runs.iter().zip(tests).zip(1..) {
        Writer { out, harness: &bench.harness, driven: None }.test(bus, run, test, number)?;
    }
    writeln!(out, "endmodule")
}

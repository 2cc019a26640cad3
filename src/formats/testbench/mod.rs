//! Runs of a circuit as a Verilog module that drives the design and compares its outputs.

mod regression;

use std::collections::BTreeSet;
use std::io::{self, Write};

use self::regression::write_regression;
pub use self::regression::{Breach, Test};
use super::names::one_line;
use crate::circuit::{Cycle, Declared, Harness, Stimulus, is_plain_name};
use crate::gates::Bus;

pub struct Run<'a> {
    pub title: &'a str,
    pub stimulus: Stimulus,
    /// As in the [`Trace`](crate::ir::Trace).
    pub prefix: usize,
    pub repeats_from: Option<usize>,
}

/// A design and its runs.
pub struct Bench<'a> {
    pub harness: Harness,
    pub runs: Vec<Run<'a>>,
}

fn identifier(name: &str) -> String {
    let escaped = || format!("\\{} ", name.replace(|c: char| !c.is_ascii_graphic(), "_"));
    if is_plain_name(name) { name.to_owned() } else { escaped() }
}

/// Such as `lane[2].queue.words[0]`.
fn path(name: &str) -> String {
    let step = |step: &str| {
        let (stem, index) = step.split_at(step.find('[').unwrap_or(step.len()));
        let is_plain = index.chars().all(|c| c.is_ascii_digit() || "[-]".contains(c));
        if is_plain { identifier(stem) + index } else { identifier(step) }
    };
    name.split('.').map(step).collect::<Vec<_>>().join(".")
}

fn string(text: &str) -> String {
    let byte = |byte: u8| match byte {
        b'"' | b'\\' | ..b' ' | 127.. => format!("\\{byte:03o}"),
        _ => char::from(byte).into(),
    };
    format!("\"{}\"", text.bytes().map(byte).collect::<String>())
}

/// From the lowest bit.
fn constant(bits: impl DoubleEndedIterator<Item = Option<bool>>) -> String {
    let digits: String = bits.rev().map(|bit| bit.map_or('x', |bit| if bit { '1' } else { '0' })).collect();
    format!("{}'b{digits}", digits.len())
}

/// Writes one run, in a block with a design of its own.
struct Writer<'a> {
    out: &'a mut dyn Write,
    harness: &'a Harness,
    /// The level of each input, once it has one.
    driven: Option<&'a [bool]>,
}

impl<'a> Writer<'a> {
    fn is_clock(&self, port: &Declared) -> bool {
        !port.is_output && port.pins.iter().all(|pin| self.harness.clocks.contains(pin))
    }

    /// The clocks' pins follow `ptxc_clock`, whose rising edge ends a cycle.
    fn connection(&self, port: &Declared) -> String {
        let bit = |(place, pin): (usize, &usize)| match self.harness.clocks.contains(pin) {
            true if self.harness.interface.falling_clocks.contains(pin) => "!ptxc_clock".to_owned(),
            true => "ptxc_clock".to_owned(),
            false => format!("{}[{place}]", identifier(&port.name)),
        };
        match &port.pins[..] {
            _ if port.elements.is_some() => identifier(&format!("ptxc_{}", port.name)),
            pins if port.is_output || !pins.iter().any(|pin| self.harness.clocks.contains(pin)) => {
                identifier(&port.name)
            }
            [pin] => bit((0, pin)),
            pins => format!("{{{}}}", pins.iter().enumerate().rev().map(bit).collect::<Vec<_>>().join(", ")),
        }
    }

    fn declare(&mut self, port: &Declared) -> io::Result<()> {
        let range = |width: usize| if width > 1 { format!(" [{}:0]", width - 1) } else { String::new() };
        let (name, kind) = (identifier(&port.name), if port.is_output { "wire" } else { "reg" });
        writeln!(self.out, "    {kind}{} {name};", range(port.pins.len()))?;
        let Some((left, right)) = port.elements else { return Ok(()) };
        let (array, count) = (self.connection(port), left.abs_diff(right) as usize + 1);
        let field = port.pins.len() / count;
        writeln!(self.out, "    wire{} {array} [{left}:{right}];", range(field))?;
        for place in 0..count {
            let element = format!("{array}[{}]", right + (left - right).signum() * place as i64);
            let part = if port.pins.len() > 1 { format!("{name}[{} +: {field}]", place * field) } else { name.clone() };
            let (to, from) = if port.is_output { (part, element) } else { (element, part) };
            writeln!(self.out, "    assign {to} = {from};")?;
        }
        Ok(())
    }

    fn instance(&mut self) -> io::Result<()> {
        let Harness { module, interface, .. } = self.harness;
        for port in &interface.ports {
            if !self.is_clock(port) {
                self.declare(port)?;
            }
        }
        let values: Vec<String> =
            interface.parameters.iter().map(|(name, value)| format!(".{name}({value})")).collect();
        let values = if values.is_empty() { String::new() } else { format!(" #({})", values.join(", ")) };
        let connect = |port: &Declared| format!("\n      .{}({})", identifier(&port.name), self.connection(port));
        let connections = interface.ports.iter().map(connect).collect::<Vec<_>>().join(",");
        writeln!(self.out, "    reg ptxc_clock = 0;\n    {}{values} ptxc_dut ({connections});\n", identifier(module))?;
        writeln!(self.out, "    task ptxc_tick; begin #1 ptxc_clock = 1; #5 ptxc_clock = 0; end endtask\n")
    }

    /// Sets the inputs that change.
    fn drive(&mut self, levels: &'a [bool]) -> io::Result<()> {
        let before = self.driven.replace(levels);
        for port in self.harness.interface.ports.iter().filter(|port| !port.is_output) {
            if !self.is_clock(port)
                && before.is_none_or(|before| port.pins.iter().any(|&pin| before[pin] != levels[pin]))
            {
                let value = constant(port.pins.iter().map(|&pin| Some(levels[pin])));
                writeln!(self.out, "      {} = {value};", identifier(&port.name))?;
            }
        }
        Ok(())
    }

    fn compare(&mut self, cycle: &Cycle, when: &str) -> io::Result<()> {
        for port in self.harness.interface.ports.iter().filter(|port| port.is_output) {
            let (name, bits) = (identifier(&port.name), || port.pins.iter().map(|&pin| cycle.outputs[pin]));
            let (value, title) = (constant(bits()), string(&format!("{when}: {}", port.name)));
            // An output that plays no part may well be an x.
            let differs =
                match port.pins.iter().all(|&pin| self.harness.is_observed[pin] && cycle.outputs[pin].is_some()) {
                    _ if bits().all(|bit| bit.is_none()) => continue,
                    true => format!("{name} !== {value}"),
                    false => format!("{name} != {value}"),
                };
            writeln!(self.out, "      if ({differs}) ptxc_fails({title});")?;
        }
        Ok(())
    }

    /// Opens the block that drives the design, and takes it through its reset.
    fn begin(&mut self, Stimulus { power_up, reset, cycles, .. }: &'a Stimulus) -> io::Result<()> {
        writeln!(self.out, "    initial begin")?;
        if let Some(levels) = reset.first().or(cycles.first().map(|it| &it.inputs)) {
            self.drive(levels)?;
        }
        writeln!(self.out, "      #10;")?;
        for (name, bits) in power_up {
            let value = constant(bits.iter().copied().map(Some));
            writeln!(self.out, "      ptxc_dut.{} = {value}; // It may power up so.", path(name))?;
        }
        for same in reset.chunk_by(|a, b| a == b) {
            self.drive(&same[0])?;
            writeln!(self.out, "      repeat ({}) #4 ptxc_tick; // The reset.", same.len())?;
        }
        Ok(())
    }

    fn end(&mut self) -> io::Result<()> {
        writeln!(self.out, "      ptxc_running = ptxc_running - 1;\n    end\n  end endgenerate")
    }

    fn run(&mut self, run: &'a Run, number: usize) -> io::Result<()> {
        let Stimulus { cycles, has_given_outputs, .. } = &run.stimulus;
        writeln!(self.out, "\n  // {}", one_line(run.title))?;
        if !has_given_outputs {
            writeln!(
                self.out,
                "  // The design cannot give this run's outputs. These are the ones that it gives instead."
            )?;
        }
        writeln!(self.out, "  generate if (1) begin : run{number}")?;
        self.instance()?;
        self.begin(&run.stimulus)?;
        for (position, cycle) in cycles.iter().enumerate() {
            let remark = match position {
                _ if run.repeats_from == Some(position) => ": from here on the run can repeat for ever",
                _ if position > 0 && position == run.prefix => ": the way from reset is over",
                _ => "",
            };
            writeln!(self.out, "      // Cycle {}{remark}.", position + 1)?;
            self.drive(&cycle.inputs)?;
            writeln!(self.out, "      #4;")?;
            self.compare(cycle, &format!("run {number}, cycle {}", position + 1))?;
            writeln!(self.out, "      ptxc_tick;")?;
        }
        self.end()
    }
}

/// Opens a module of so many blocks, which run side by side. Each calls `ptxc_fails` with what is wrong, and that is
/// printed after the `complaint`. The `verdict` comes when all are done.
fn begin_module(out: &mut dyn Write, blocks: usize, complaint: &str, verdict: &str) -> io::Result<()> {
    writeln!(
        out,
        "module ptxc_testbench;
  integer ptxc_running = {blocks};
  reg ptxc_passes = 1;

  task automatic ptxc_fails(input [8 * 200 - 1:0] what);
    begin
      $display(\"{complaint} %0s\", what);
      ptxc_passes = 0;
    end
  endtask

  initial begin
`ifdef WAVES
    $dumpfile(\"waves.vcd\");
    $dumpvars;
`endif
    #1 wait (ptxc_running == 0);
    {verdict}
    $finish(0);
  end"
    )
}

fn write_module(out: &mut dyn Write, bench: &Bench) -> io::Result<()> {
    begin_module(out, bench.runs.len(), "mismatch in", "if (ptxc_passes) $display(\"reproduced\");")?;
    for (run, number) in bench.runs.iter().zip(1..) {
        Writer { out, harness: &bench.harness, driven: None }.run(run, number)?;
    }
    writeln!(out, "endmodule")
}

/// An audit's findings, with a test for each run.
pub type Regression<'a> = (Bench<'a>, &'a Bus, &'a [Test]);

/// Two designs may have modules of the same name, so a macro chooses between them.
pub fn write(
    out: &mut dyn Write,
    first: &Bench,
    second: Option<&Bench>,
    regression: Option<&Regression>,
) -> io::Result<()> {
    writeln!(out, "// Written by ptxc. Compile it with the design's files. Defining WAVES writes waves.vcd.")?;
    let benches = [Some(first), second].into_iter().flatten();
    for definition in BTreeSet::from_iter(benches.flat_map(|bench| &bench.harness.interface.macros)) {
        writeln!(out, "// The design was read with the macro {}", one_line(definition))?;
    }
    writeln!(out, "`timescale 1ns / 1ps")?;
    if let Some((bench, bus, tests)) = regression {
        writeln!(
            out,
            "// Defining REGRESSION gives a test that fails for as long as a finding stands.\n`ifdef REGRESSION"
        )?;
        write_regression(out, bench, bus, tests)?;
        writeln!(out, "`else")?;
        write_module(out, first)?;
        return writeln!(out, "`endif");
    }
    let Some(second) = second else { return write_module(out, first) };
    writeln!(out, "// Defining SECOND runs the second design in place of the first.\n`ifndef SECOND")?;
    write_module(out, first)?;
    writeln!(out, "`else")?;
    write_module(out, second)?;
    writeln!(out, "`endif")
}

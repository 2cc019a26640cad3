//! Yosys's memories as latches. Yosys can map them itself, but then an address out of range wraps round.

use super::cells::Builder;
use super::clocks::Clocked;
use super::json::{Cell, digit};
use super::operators::{Operand, is_within};
use super::unknowns::Cause;
use crate::circuit::interface::Register;
use crate::gates::names::pin_name;
use crate::gates::{Aig, Lit};
use crate::limits::Failure;

/// Whether the address is this number.
fn addresses(aig: &mut Aig, address: &[Lit], number: i64) -> Lit {
    let fits = number.checked_shr(address.len() as u32).unwrap_or(0) == 0;
    let digits = address.iter().enumerate().map(|(place, digit)| digit.inverted_if(number >> place.min(63) & 1 == 0));
    aig.all(digits.chain([fits.into()]))
}

impl<'a> Builder<'a> {
    /// A write out of range does nothing. Such a read is unknown, and so is one of a word that nothing ever sets.
    pub fn add_memory(&mut self, cell: &'a Cell) -> Result<(), Failure> {
        let name = pin_name(cell.text("MEMID").unwrap_or("memory"));
        let [size, width, address_width] = ["SIZE", "WIDTH", "ABITS"].map(|name| cell.number(name).max(0) as usize);
        let [reads, writes] = ["RD_PORTS", "WR_PORTS"].map(|name| cell.number(name).max(0) as usize);
        let is_set = |name: &str, port: usize| digit(cell.parameters.get(name), port) == Some(true);
        if (0..reads).any(|port| is_set("RD_CLK_ENABLE", port))
            || (0..writes).any(|port| !is_set("WR_CLK_ENABLE", port))
        {
            return Err(
                self.unsupported(cell, format!("the memory `{name}` is written without a clock, or read with one"))
            );
        }
        let (offset, first_latch) = (cell.number("OFFSET"), self.netlist.latches.len());
        if offset < 0 {
            return Err(self.unsupported(cell, format!("the memory `{name}` has a negative index")));
        }
        let [read_addresses, write_addresses, data, enables] =
            ["RD_ADDR", "WR_ADDR", "WR_DATA", "WR_EN"].map(|port| self.read_all(cell, cell.port(port)));
        let mut results = vec![Lit::FALSE; reads * width];
        let mut has_value = Vec::new();
        for port in 0..reads {
            let bits = read_addresses[port * address_width..][..address_width].to_vec();
            let is_in_range = is_within(&mut self.netlist.aig, &Operand { bits, ..Operand::default() }, offset, size);
            has_value.extend(std::iter::repeat_n(is_in_range, width));
        }
        for (word, number) in (0..size).zip(offset..) {
            self.check_size()?;
            let mut hits = |all: &[Lit], ports: usize| -> Vec<Lit> {
                let address = |port: usize| &all[port * address_width..][..address_width];
                (0..ports).map(|port| addresses(&mut self.netlist.aig, address(port), number)).collect()
            };
            let (is_read, is_written) = (hits(&read_addresses, reads), hits(&write_addresses, writes));
            let latches = (self.netlist.latches.len()..).take(width).map(Some).collect();
            self.interface
                .registers
                .extend((writes > 0).then(|| Register { name: format!("{name}[{number}]"), latches }));
            for bit in 0..width {
                let initial = digit(cell.parameters.get("INIT"), word * width + bit);
                let mut held = Lit::from(initial == Some(true));
                if writes > 0 {
                    let name =
                        if width == 1 { format!("{name}[{number}]") } else { format!("{name}[{number}][{bit}]") };
                    held = self.netlist.add_latch(name, initial);
                    let aig = &mut self.netlist.aig;
                    let next = is_written.iter().enumerate().fold(held, |next, (port, &is_written)| {
                        let is_written = aig.and(is_written, enables[port * width + bit]);
                        aig.mux(is_written, data[port * width + bit], next)
                    });
                    self.netlist.latches.last_mut().expect("it was just added").next = next;
                }
                for (port, &is_read) in is_read.iter().enumerate() {
                    let shown = self.netlist.aig.and(is_read, held);
                    results[port * width + bit] = self.netlist.aig.or(results[port * width + bit], shown);
                    if writes == 0 && initial.is_none() {
                        has_value[port * width + bit] = self.netlist.aig.and(has_value[port * width + bit], !is_read);
                    }
                }
            }
        }
        for (port, &clock) in cell.port("WR_CLK").iter().enumerate() {
            let (is_rising, latches) = (is_set("WR_CLK_POLARITY", port), first_latch..self.netlist.latches.len());
            self.clocked.push(Clocked { clock, is_rising, name: name.clone(), source: cell.source(), latches });
        }
        for ((&net, value), has_value) in cell.result().iter().zip(results).zip(has_value) {
            let value = self.unless_undefined(has_value, value, Cause::Unset, cell);
            self.drive(net, value);
        }
        Ok(())
    }
}

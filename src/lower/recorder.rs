//! Notes which variables and inputs an evaluation reads.

#[derive(Clone, Copy)]
pub enum Operand {
    Variable { slot: usize },
    Input { signal: usize },
}

pub struct Recorder {
    /// The slots below this are watched: those of the variables while it records, and otherwise none.
    pub watched_slots: usize,
    pub is_on: bool,
    /// In the order of their first reads.
    pub operands: Vec<Operand>,
    variables: usize,
    /// For each variable and then each input, the last recording that read it.
    last_read: Vec<u64>,
    recording: u64,
}

impl Recorder {
    pub fn new(variables: usize, inputs: usize) -> Recorder {
        let last_read = vec![0; variables + inputs];
        Recorder { watched_slots: 0, is_on: false, operands: Vec::new(), variables, last_read, recording: 0 }
    }

    pub fn start(&mut self) {
        (self.watched_slots, self.is_on) = (self.variables, true);
        self.operands.clear();
        self.recording += 1;
    }

    pub fn stop(&mut self) {
        (self.watched_slots, self.is_on) = (0, false);
    }

    #[cold]
    pub fn note(&mut self, operand: Operand) {
        let index = match operand {
            Operand::Variable { slot } => slot,
            Operand::Input { signal } => self.variables + signal,
        };
        if std::mem::replace(&mut self.last_read[index], self.recording) != self.recording {
            self.operands.push(operand);
        }
    }
}

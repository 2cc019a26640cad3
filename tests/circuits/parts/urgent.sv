// Modern SystemVerilog: a package, an array of structs, an include and a macro.
`include "first.svh"
module urgent import types::*; #(parameter int unsigned Ports = 2) (
  input  request_t [Ports-1:0] req_i,
  output logic     [Ports-1:0] gnt_o
);
  logic [Ports-1:0] valid, pressing;
  always_comb foreach (req_i[port]) {valid[port], pressing[port]} = {req_i[port].valid, req_i[port].valid & req_i[port].urgent};
`ifdef EXCLUSIVE
  assign gnt_o = `FIRST(|pressing ? pressing : valid);
`else
  assign gnt_o = |pressing ? pressing : valid;
`endif
  granted: assert final (gnt_o inside {[0:$]});
endmodule

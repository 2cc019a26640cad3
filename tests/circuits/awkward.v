// All that makes a run hard to repeat: a falling clock, coins, and state that no reset sets, one level down.
module awkward (input clk, rst_n, dice, input [1:0] req, input [7:0] data, output [1:0] gnt, output reg [7:0] \late.data );
  wire first;
  history past (clk, rst_n, dice, req == 3, first);
  assign gnt = req == 3 ? {!first, first} : req;
  always @(negedge clk) if (req == 2) \late.data <= data;
`ifdef FORMAL
  always @* assert (!(gnt[0] && req[1]));
`endif
endmodule

module history (input clk, rst_n, dice, is_contested, output first);
  reg [1:0] kept;
  reg seen [0:1];
  reg at;
  always @(negedge clk or negedge rst_n) if (!rst_n) at <= 0; else if (is_contested) at <= !at;
  always @(negedge clk) if (is_contested) seen[at] <= kept[1];
  always @(negedge clk) if (is_contested) kept <= {kept[0], dice};
  assign first = kept == 2 && seen[!at] && dice;
endmodule

module plain (input dice, input [1:0] req, output [1:0] gnt);
`ifdef REVERSED
  assign gnt = req == 3 ? 2 : req;
`else
  assign gnt = req & -req;
`endif
endmodule

module low (input [1:0] req_n, output [1:0] gnt_n);
  assign gnt_n = {req_n[1] | !req_n[0], req_n[0]};
endmodule

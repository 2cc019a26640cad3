// A module with no source drives each `hurry`, but for the last. With it high, port 1 starves.
module pick (input clk, rst, input bit hurry, input [1:0] req, output [1:0] gnt);
  reg second;
  assign gnt = &req ? 2'b1 << (second && !hurry) : req;
  always @(posedge clk) if (rst) second <= 0; else if (|gnt) second <= gnt[0];
endmodule

interface lines;
  bit hurry;
endinterface

module by_name (input clk, rst, input [1:0] req, output [1:0] gnt);
  bit hurry;
  vendor_box box (.*);
  pick arb (.*);
endmodule

module boxes (input clk, rst, input [1:0] req, output [1:0] a, b, c, d, e);
  struct packed { bit hurry, other; } flags;
  logic [3:0] words [2];
  wire low = 0;
  lines side ();
  vendor_box #(.T(logic [3:0])) box (.flags, .words(words), .side(side), .test(low), .late(undeclared));
  by_name wild (clk, rst, req, a);
  pick member (clk, rst, flags.hurry, req, b), shared (clk, rst, side.hurry, req, c);
  pick unnamed (clk, rst, !undeclared, req, d), tied (clk, rst, low, req, e);
endmodule

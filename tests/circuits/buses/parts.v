// `fair` is a round robin of two priority arbiters, which are no arbiters of their own. `plain` is one.
module first (input [2:0] req, output [2:0] gnt);
  assign gnt = req & -req;
endmodule

module turns (input clk, rst, input [2:0] req, output [2:0] gnt);
  reg [2:0] later;
  wire [2:0] next, wrapped;
  first masked (req & later, next), unmasked (req, wrapped);
  assign gnt = next ? next : wrapped;
  always @(posedge clk) if (rst) later <= 0; else if (|req) later <= ~(gnt | gnt - 1'b1);
endmodule

module numbered (input [3:0] req, output [1:0] grant_index, output grant_valid);
  assign grant_index = req[0] ? 0 : req[1] ? 1 : req[2] ? 2 : 3, grant_valid = |req;
endmodule

module faulty (input clk, output reg [3:0] sum);
`ifdef FAULTY
  always @(posedge clk) add_in_c(sum);
`endif
endmodule

module parts (input clk, rst, input [3:0] a, output [2:0] x, y, output [1:0] z, output some, output [3:0] word, sum);
  turns fair (clk, rst, a[2:0], x);
  first plain (a[3:1], y);
  numbered coder (a, z, some);
  vendor_ram ram (.clock(clk), .address(a), .data(word));
  faulty adder (clk, sum);
endmodule

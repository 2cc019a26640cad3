// An offer, and an input whose name the macro gives. With `HEEDS`, the turn passes only when that input is high.
module named #(parameter HEEDS = 1) (input clk, rst, `NAME, input [1:0] req, output [1:0] gnt);
  reg turn;
  assign gnt = &req ? 2'b1 << turn : req;
  always @(posedge clk) if (rst) turn <= 0; else if (|req && (`NAME || !HEEDS)) turn <= gnt[0];
endmodule

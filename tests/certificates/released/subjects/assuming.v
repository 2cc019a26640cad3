// Each port in turn, which is symmetric under rotations only if all inputs count.
module assuming (input clk, rst, input [2:0] req, output [2:0] gnt);
  reg [2:0] turn;
  assign gnt = req & turn;
  always @(posedge clk) turn <= rst ? 3'b001 : {turn[1:0], turn[2]};
  always @* assume (!(req[0] && req[1]));
endmodule

module active_low (input clk, input rst, input [1:0] req_n, output [1:0] gnt_n);
  reg turn;
  always @(posedge clk) turn <= rst ? 0 : !turn;
  assign gnt_n = ~(~req_n & {turn, !turn});
endmodule

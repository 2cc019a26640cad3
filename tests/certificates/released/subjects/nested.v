module toggle (input clk, input rst, output reg state);
  always @(posedge clk) state <= rst ? 0 : !state;
endmodule

module nested (input clk, input rst, input [1:0] req, output [1:0] gnt);
  wire turn;
  reg seen [0:1];
  toggle pointer (.clk(clk), .rst(rst), .state(turn));
  always @(posedge clk) begin seen[0] <= !rst && req[0]; seen[1] <= !rst && req[1]; end
  assign gnt = req & {turn && seen[1], !turn && seen[0]};
endmodule

module registered #(parameter N = 4) (input clk, input rst_n, input [N-1:0] req, output reg [N-1:0] gnt);
  reg [N-1:0] turn;
  always @(posedge clk or negedge rst_n)
    if (!rst_n) begin turn <= 1; gnt <= 0; end
    else begin turn <= {turn[N-2:0], turn[N-1]}; gnt <= req & turn; end
endmodule

// A round robin whose requests are registered first, as tests/models/latched.ptx is.
module latched #(parameter K = 16) (input clk, input rst, input [K-1:0] req, output [K-1:0] grant);
  reg [K-1:0] pending;
  reg [$clog2(K)-1:0] turn;
  wire [K-1:0] ahead = pending & ({K{1'b1}} << turn);
  wire [K-1:0] eligible = |ahead ? ahead : pending;
  assign grant = eligible & -eligible;

  integer i;
  always @(posedge clk)
    if (rst) begin
      pending <= 0;
      turn <= 0;
    end else begin
      pending <= req & ~grant;
      for (i = 0; i < K; i = i + 1) if (grant[i]) turn <= (i + 1) % K;
    end
endmodule

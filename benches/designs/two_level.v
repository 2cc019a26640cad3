// A round robin of round robins, as tests/models/two_level.ptx is.
module turns #(parameter N = 4) (input clk, input rst, input advance, input [N-1:0] asks, output [N-1:0] wins);
  reg [$clog2(N)-1:0] turn;
  wire [N-1:0] ahead = asks & ({N{1'b1}} << turn);
  wire [N-1:0] eligible = |ahead ? ahead : asks;
  assign wins = eligible & -eligible;

  integer i;
  always @(posedge clk)
    if (rst) turn <= 0;
    else for (i = 0; i < N; i = i + 1) if (advance && wins[i]) turn <= (i + 1) % N;
endmodule

module two_level #(parameter G = 4, S = 4) (input clk, input rst, input [G*S-1:0] req, output [G*S-1:0] grant);
  wire [G-1:0] asks, chosen;
  turns #(G) top (clk, rst, 1'b1, asks, chosen);

  genvar g;
  for (g = 0; g < G; g = g + 1) begin : group
    wire [S-1:0] wins;
    turns #(S) leaf (clk, rst, chosen[g], req[g*S +: S], wins);
    assign asks[g] = |req[g*S +: S];
    assign grant[g*S +: S] = chosen[g] ? wins : 0;
  end
endmodule

// Least recently served, for whole packets, with a sink that can stall. Right answer: no findings, N-1 overtakes.
module oldest_packet #(parameter N = 8) (input clk, rst, input [N-1:0] valid, last, output [N-1:0] ready, input m_ready);
  reg [N*N-1:0] behind; // for a < b, bit a*N+b says that a yields to b
  reg [N-1:0] owner, first;
  integer a, b, c, d;
  always @* for (a = 0; a < N; a = a + 1) begin
    first[a] = valid[a];
    for (b = 0; b < N; b = b + 1)
      if (b != a && valid[b] && (a < b ? behind[a*N+b] : !behind[b*N+a])) first[a] = 0;
  end
  assign ready = m_ready ? (owner ? owner : first) & valid : 0;
  always @(posedge clk) if (rst) owner <= 0; else if (ready) owner <= ready & ~last;
  always @(posedge clk) for (c = 0; c < N; c = c + 1) for (d = c + 1; d < N; d = d + 1)
    if (rst || ready[d]) behind[c*N+d] <= 0; else if (ready[c]) behind[c*N+d] <= 1;
endmodule

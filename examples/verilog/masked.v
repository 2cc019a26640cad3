// A mask-based round robin: the ports after the last winner go first. It also routes the winner's data.
module masked #(parameter N = 4, parameter WIDTH = 32) (
  input                    clk,
  input                    rst_n,
  input      [N-1:0]       request,
  input      [N*WIDTH-1:0] data_in,
  output     [N-1:0]       grant,
  output reg [WIDTH-1:0]   data_out
);
  reg  [N-1:0] mask;
  wire [N-1:0] favoured   = request & mask;
  wire [N-1:0] candidates = |favoured ? favoured : request;

  // after[i]: some candidate has a lower number than i.
  wire [N-1:0] after;
  assign after = {after[N-2:0] | candidates[N-2:0], 1'b0};
  assign grant = candidates & ~after;

  always @(posedge clk or negedge rst_n)
    if (!rst_n)        mask <= {N{1'b1}};
    else if (|request) mask <= after;

  integer i;
  always @(posedge clk)
    for (i = 0; i < N; i = i + 1)
      if (grant[i]) data_out <= data_in[i*WIDTH +: WIDTH];
endmodule

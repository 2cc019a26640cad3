// A round robin that finds its winner by one subtraction on doubled requests, and holds it until it is acknowledged.
module double_width #(parameter N = 4, parameter WIDTH = 64) (
  input clk, input reset, input [N-1:0] req, input [N-1:0] done, input [N*WIDTH-1:0] data_in,
  output reg [N-1:0] grant, output reg [WIDTH-1:0] data_out
);
  reg  [N-1:0]   base;
  wire [2*N-1:0] doubled = {req, req}, found = doubled & ~(doubled - base);
  wire [N-1:0]   winner = found[N-1:0] | found[2*N-1:N];
  integer i;
  always @(posedge clk) begin
    if (reset) begin base <= 1; grant <= 0; end
    else if (!(grant & ~done)) begin
      grant <= winner;
      if (|winner) base <= {winner[N-2:0], winner[N-1]};
    end
    for (i = 0; i < N; i = i + 1) if (grant[i]) data_out <= data_in[i*WIDTH +: WIDTH];
  end
endmodule

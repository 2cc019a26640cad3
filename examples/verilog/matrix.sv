// A matrix arbiter: it grants the requester that was served longest ago.
module matrix #(parameter int N = 4) (
  input  logic         clk_i,
  input  logic         rst_ni,
  input  logic [N-1:0] req_i,
  output logic [N-1:0] gnt_o
);
  // beats[i*N + j]: port i goes before port j.
  logic [N*N-1:0] beats;

  always_comb
    for (int i = 0; i < N; i++) begin
      gnt_o[i] = req_i[i];
      for (int j = 0; j < N; j++)
        if (j != i && req_i[j] && beats[j*N + i]) gnt_o[i] = 1'b0;
    end

  for (genvar i = 0; i < N; i++) begin : row
    for (genvar j = 0; j < N; j++) begin : column
      always_ff @(posedge clk_i or negedge rst_ni)
        if (!rst_ni)       beats[i*N + j] <= i < j;
        else if (gnt_o[i]) beats[i*N + j] <= 1'b0;
        else if (gnt_o[j]) beats[i*N + j] <= 1'b1;
    end
  end
endmodule

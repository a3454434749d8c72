# Makes 100,000 mixed calls on each device, checks every result, and fails if memory has grown.
# usage: Rscript tools/soak.R DEVICE [CALLS]    on Linux
library(gpubase)
device <- commandArgs(TRUE)[[1]]
calls <- as.double(c(commandArgs(TRUE)[-1], 1e5)[[1]])
gpu_device(device)
set.seed(1)

x <- matrix(rnorm(4000), 500)
y <- rbinom(500, 1, plogis(x[, 1]))
g <- gpu_array(x)
line <- Matrix::bandSparse(8, k = 0:1, diagonals = list(rep(9, 8), rep(-1, 7)), symmetric = TRUE)
sparse <- gpu_sparse(line)
add <- if (device != "cpu") {
  gpu_kernel("__kernel void add(__global double* x, double y) { x[get_global_id(0)] += y; }")
}
estimate <- glm.fit(cbind(1, x), y, family = binomial())$coefficients
refused <- function(code) tryCatch(code, gpubase_error = function(error) 1)

# Each takes a length that changes from call to call, and gives its distance from the right result.
often <- list(
  function(n) gpu_sum(x[1:n]) - sum(x[1:n]),
  function(n) gpu_pvar(x[1:n], x[1:n]) - var(x[1:n]),
  function(n) gpu_gemm(x[1:n], x[1:n]) - sum(x[1:n]^2),
  function(n) sum(exp(g / n)) - sum(exp(x / n)),
  function(n) as.vector(cumsum(gpu_array(1:n + 0)))[[n]] - n * (n + 1) / 2,
  function(n) length(gpu_eval(gpu_rnorm(100 * n))) - 100 * n,
  function(n) sum(sparse %*% rep(n, 8)) - 58 * n,
  function(n) if (is.null(add)) 0 else add(numeric(n), n)[[n]] - n,
  function(n) refused(gpu_gemm(x, x)) - 1
)
seldom <- list(
  function(n) coef(gpu_logit_fit(x, y)) - estimate,
  function(n) as.vector(line %*% as.vector(solve(gpu_sparse(line), 1:8))) - 1:8,
  function(n) as.matrix(solve(crossprod(g))) - solve(crossprod(x)),
  function(n) gpu_sum(unserialize(serialize(g, NULL))) - sum(x),
  function(n) (nrow(gpu_profile(gpu_sum(x))) == 0) + 0
)

# Megabytes of this process, of gpubase on the device, and of all programs on an NVIDIA card.
memory <- function() {
  gc()
  own <- gpu_memory(empty = TRUE)[["in_use"]] / 1e6
  resident <- grep("^VmRSS", readLines("/proc/self/status"), value = TRUE)
  query <- c("--query-gpu=memory.used", "--format=csv,noheader,nounits")
  card <- if (nzchar(Sys.which("nvidia-smi"))) system2("nvidia-smi", query, stdout = TRUE) else 0
  c(host = as.double(gsub("\\D", "", resident)) / 1000, gpubase = own, card = as.double(card[[1]]))
}

rounds <- t(vapply(1:10, function(round) {
  # A compiler takes memory, so the first two rounds build the kernels of both tiers.
  gpubase:::choose_tier(c("compiled", "interpreted", "automatic")[[min(round, 3)]])
  for (k in seq_len(calls / 10)) {
    works <- if (k %% 20 == 0) seldom else often
    stopifnot(abs(works[[sample(length(works), 1)]](sample(2:4000, 1))) < 1e-6)
  }
  memory()
}, numeric(3)))
print(rounds)
# The first rounds compile kernels and fill R's own heap, whose size then wavers by some 10 MB.
growth <- apply(rounds[8:10, ], 2, min) - apply(rounds[2:4, ], 2, max)
stopifnot(growth <= c(host = 5, gpubase = 0, card = 0))
cat(
  "Memory is flat after", format(calls, big.mark = ",", scientific = FALSE), "calls on", device,
  "\n"
)

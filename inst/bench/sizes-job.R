# Times five kinds of work across sizes, for sizes.R and for the vignette "When a GPU pays".
library(gpubase)

# Each takes about `size` numbers as input. `exact` gives a reference for the first 1,000 results.
make_work <- function(work, size) {
  uniform <- function(count) runif(count) * pi
  side <- round(sqrt(size / 2))
  switch(work,
    sum = list(
      inputs = list(uniform(size)), base = sum, exact = gpubase:::precise_sum,
      run = function(x, device) gpu_sum(x, device = device)
    ),
    `pooled variance` = list(
      inputs = list(uniform(size / 2), uniform(size / 2)),
      base = function(x, y) (var(x) + var(y)) / 2,
      exact = function(x, y) gpubase:::precise_sum(c(x - mean(x), y - mean(y))^2) / (size - 2),
      run = function(x, y, device) gpu_pvar(x, y, device = device)
    ),
    addition = list(
      inputs = list(uniform(size / 2), uniform(size / 2)), base = `+`,
      exact = function(x, y) utils::head(x, 1000) + utils::head(y, 1000),
      run = function(x, y, device) {
        if (isS4(x)) x + y else as.vector(gpu_array(x, device = device) + y)
      }
    ),
    `dense product` = list(
      inputs = list(matrix(uniform(side^2), side), matrix(uniform(side^2), side)), base = `%*%`,
      exact = function(a, b) utils::head(colSums(t(a) * b[, 1]), 1000),
      run = function(a, b, device) gpu_gemm(a, b, device = device)
    ),
    `sparse product` = list(
      inputs = list(ten_a_row(size / 10, uniform), uniform(size / 10)),
      base = function(a, b) as.vector(a %*% b),
      exact = function(a, b) colSums(matrix(utils::head(a@x * b[a@j + 1], 10000), 10)),
      run = function(a, b, device) gpu_gemm(a, b, device = device)
    )
  )
}

ten_a_row <- function(order, values) {
  columns <- (0:9 + runif(10 * order)) * order / 10
  methods::new(
    methods::getClass("dgRMatrix", where = asNamespace("Matrix")),
    p = 10L * 0:order, j = as.integer(columns), x = values(10 * order),
    Dim = rep(as.integer(order), 2)
  )
}

# The mean of a few calls after one to warm up, and the last result. Only very slow work gets
# fewer than three, since any one call may have to wait for R's collector.
time_briefly <- function(call, seconds) {
  times <- numeric()
  while (length(times) < 2 || sum(times[-1]) < if (length(times) < 4) 2 else seconds) {
    start <- gpubase:::cpp_seconds()
    result <- call()
    if (isS4(result)) gpu_eval(result)
    times <- c(times, gpubase:::cpp_seconds() - start)
    if (length(times) == 200) break
  }
  list(ms = 1000 * mean(times[-1]), result = result)
}

# `data` is "in R", with the transfers in the time, or the type of inputs that are on the device.
time_size <- function(work, size, devices, seconds) {
  job <- make_work(work, size)
  exact <- do.call(job$exact, job$inputs)
  inputs <- lapply(job$inputs, function(x) if (isS4(x)) methods::as(x, "CsparseMatrix") else x)
  rows <- rbind(
    data.frame(device = "base R", data = "in R"),
    expand.grid(data = c("in R", "double", "float"), device = devices, stringsAsFactors = FALSE)
  )
  measured <- mapply(rows$device, rows$data, FUN = function(device, data) {
    move <- function(x) (if (isS4(x)) gpu_sparse else gpu_array)(x, data, device)
    given <- if (data == "in R") inputs else lapply(inputs, move)
    run <- if (device == "base R") job$base else function(...) job$run(..., device = device)
    timed <- time_briefly(function() do.call(run, given), seconds)
    c(timed$ms, max(abs(as.vector(timed$result[seq_along(exact)]) / exact - 1)))
  })
  data.frame(work, size, rows, ms = signif(measured[1, ], 3), error = signif(measured[2, ], 1))
}

time_sizes <- function(sizes, devices, seconds = 0.1) {
  works <- c("sum", "pooled variance", "addition", "dense product", "sparse product")
  cases <- expand.grid(size = sizes, work = works, stringsAsFactors = FALSE)
  # Beyond this, base R would take minutes over the products.
  cases <- cases[cases$size <= 1e7 | !endsWith(cases$work, "product"), ]
  table <- do.call(rbind, Map(time_size, cases$work, cases$size, list(devices), seconds))
  `rownames<-`(table, NULL)
}

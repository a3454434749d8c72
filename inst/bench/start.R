# The first call in a new R with a warm kernel cache, beside the driver's own start. Medians of 3.
folder <- commandArgs(TRUE)[[1]]

calls <- alist(
  gpu_sum(x), gpu_pvar(x, x), gpu_gemm(x[1:50, ], x[1:50, ], trans_a = TRUE),
  gpu_gemm(x, x, trans_a = TRUE), gpu_logit_fit(x, y)
)

first_call <- function(call, device) {
  callr::r(args = list(call), env = c(GPUBASE_DEVICE = device), function(call) {
    x <- matrix(rnorm(1e6), ncol = 20)
    y <- as.double(runif(nrow(x)) < 0.5)
    seconds <- function(code) system.time(code, gcFirst = FALSE)[["elapsed"]]
    c(load = seconds(library(gpubase)), first = seconds(eval(call, list(x = x, y = y))))
  })
}

# From opening the driver's library to having a context, with nothing of ours in between.
driver_start <- function(device) {
  script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
  peer <- file.path(dirname(script), "peers", "driver_start.py")
  as.double(system2("python3", c(shQuote(peer), sub(":.*", "", device)), stdout = TRUE))
}

table <- do.call(rbind, lapply(c("cuda:0", "opencl:0"), function(device) {
  do.call(rbind, lapply(calls, function(call) {
    first_call(call, device)
    times <- apply(
      replicate(3, c(first_call(call, device), driver = driver_start(device))), 1, median
    )
    data.frame(call = deparse1(call), device = device, as.list(round(times, 3)))
  }))
}))
table$added <- round(table$first - table$driver, 3)
write.csv(table, file.path(folder, "start.csv"), row.names = FALSE)
print(table, row.names = FALSE)

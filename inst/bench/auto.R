# Calls on R's own data under "auto", beside each device by name.
# usage: Rscript auto.R FOLDER [DEVICE]
source(system.file("bench", "sizes-job.R", package = "gpubase"))
devices <- c(gpu = c(commandArgs(TRUE)[-1], "cuda:0")[[1]], auto = "auto", cpu = "cpu")
set.seed(1)

# A function of the device, for about `size` numbers.
make_call <- function(work, size) {
  if (work %in% c("maximum", "posterior")) {
    inputs <- gpubase:::logit_inputs(size / 20, 20)
    method <- if (work == "maximum") list() else list(method = "bayes", seed = 1)
    return(function(device) coef(do.call(gpu_logit_fit, c(inputs, method, device = device))))
  }
  job <- make_work(work, size) # nolint: object_usage_linter.
  function(device) do.call(job$run, c(job$inputs, device = device))
}

powers <- list(
  sum = 3:8, `pooled variance` = 3:8, `dense product` = seq(3, 7, 0.5),
  maximum = seq(4, 7.5, 0.5), posterior = seq(5, 7, 0.5)
)
works <- rep(names(powers), lengths(powers))
table <- do.call(rbind, Map(works, unlist(powers), f = function(work, power) {
  size <- 20 * round(10^power / 20)
  call <- make_call(work, size)
  # Calls of microseconds vary from turn to turn, and the BLAS's threads spin on after their work.
  turns <- replicate(4, {
    Sys.sleep(if (work == "dense product") 0.15 else 0)
    vapply(devices, function(device) time_briefly(function() call(device), 0.02)$ms, 0)
  })
  ms <- apply(turns, 1, min)
  data.frame(work, size, rbind(signif(ms, 3)), ratio = round(ms[["auto"]] / min(ms[-2]), 2))
}))
write.csv(table, file.path(commandArgs(TRUE)[[1]], "auto.csv"), row.names = FALSE)
print(table, row.names = FALSE)

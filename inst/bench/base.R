# The CPU back end beside base R, and a fit from a formula beside glm().
library(gpubase)
folder <- commandArgs(TRUE)[[1]]

# glm.fit() needs minutes for the largest regression, so it gets one with a twentieth of the rows.
set.seed(1)
workloads <- c(
  gpubase:::benchmark_workloads(1), logit = function() gpubase:::logit_workload(250000, 100)
)
table <- do.call(rbind, Map(names(workloads), workloads, f = function(work, make) {
  workload <- make()
  devices <- c(if (workload$size != "5,000,000 x 100") "R", "cpu")
  cbind(work = work, gpubase:::run_workload(workload, devices, "host"))
}))
table[c("ms", "speedup", "error")] <- Map(signif, table[c("ms", "speedup", "error")], c(4, 3, 1))
write.csv(table, file.path(folder, "base.csv"), row.names = FALSE)
print(table, row.names = FALSE)
rm(workloads)

inputs <- gpubase:::logit_workload(250000, 20)$inputs
data <- data.frame(y = inputs[[2]], inputs[[1]])
reference <- coef(glm(y ~ ., binomial, data))
formula_fit <- function(device) {
  fit <- function() {
    if (device == "R") glm(y ~ ., binomial, data) else gpu_logit_fit(y ~ ., data, device = device)
  }
  # A new R for the memory, since the peak also counts garbage, up to a limit that only grows.
  peak <- callr::r(args = list(data, device), function(data, device) {
    loadNamespace("gpubase")
    before <- sum(gc(reset = TRUE)[, 2])
    if (device == "R") glm(y ~ ., binomial, data)
    if (device != "R") gpubase::gpu_logit_fit(y ~ ., data, device = device)
    sum(gc()[, 6]) - before
  })
  timed <- gpubase:::time_calls(fit)
  stopifnot(all.equal(coef(timed$result), reference))
  data.frame(device = device, ms = signif(1000 * timed$seconds, 4), peak_mb = round(peak))
}
table <- do.call(rbind, lapply(c("R", "cpu"), formula_fit))
write.csv(table, file.path(folder, "formula.csv"), row.names = FALSE)
print(table, row.names = FALSE)

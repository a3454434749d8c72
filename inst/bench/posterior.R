# Both samplers on every device beside NumPyro, and then loo().
folder <- commandArgs(TRUE)[[1]]
here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
source(file.path(here, "posterior-job.R"))
data <- make_job(250000)

writeBin(unlist(data[-1], use.names = FALSE), file.path(tempdir(), "x"))
writeBin(data$y, file.path(tempdir(), "y"))
peer <- read.csv(
  text = system2(
    "python3", shQuote(c(file.path(here, "peers", "nuts.py"), tempdir())), stdout = TRUE
  )
)
runs <- Map(peer$run, peer$chains, peer$seconds, f = function(name, chains, seconds) {
  draws <- readBin(file.path(tempdir(), paste(name, chains)), "double", 1000 * chains * 21)
  list(seconds = seconds, draws = array(draws, c(1000, chains, 21)))
})

for (method in c("bayes", "nuts")) {
  for (device in c("cuda:0", "opencl:0", "cpu")) {
    count <- if (device == "cpu") 1 else 5
    runs[[paste(method, device)]] <- later_call(count, function() sample_job(data, device, method))
  }
  many <- later_call(3, function() sample_job(data, "cuda:0", method, chains = 64))
  runs <- c(runs, setNames(list(many), paste(method, "cuda:0")))
  runs[[paste(method, "cuda:0 first call")]] <- callr::r(sample_job, list(data, "cuda:0", method))
}
maximum <- gpubase::gpu_logit_fit(y ~ ., data, device = "cpu")
table <- do.call(rbind, Map(score, names(runs), runs, list(maximum)))

# R's own generator would take longer than all the rest.
options(gpubase.copy_limit = Inf)
large <- make_job(25e6, function(rows) as.vector(gpubase::gpu_rnorm(rows, device = "cpu")))
run <- later_call(3, function() sample_job(large, "cuda:0", "bayes"))
table <- rbind(table, score("bayes cuda:0", run, gpubase::gpu_logit_fit(y ~ ., large)))
rm(large)
write.csv(table, file.path(folder, "posterior.csv"), row.names = FALSE)
print(table, row.names = FALSE, width = 150)

# The loo package checks the first rows.
left_out <- do.call(rbind, lapply(c("cuda:0", "opencl:0"), function(device) {
  fit <- gpubase::gpu_logit_fit(y ~ ., data, method = "bayes", seed = 1, device = device)
  run <- later_call(3, function() {
    seconds <- system.time(result <- loo::loo(fit), gcFirst = FALSE)[["elapsed"]]
    list(seconds = seconds, result = result)
  })
  first <- 1:200
  x <- model.matrix(~., data[first, -1])
  pointwise <- t(plogis((2 * data$y[first] - 1) * tcrossprod(x, as.matrix(fit)), log.p = TRUE))
  theirs <- loo::loo(pointwise, r_eff = run$result$diagnostics$r_eff[first])$pointwise
  error <- max(abs(run$result$pointwise[first, -2] - theirs[, -2]))
  data.frame(device, rows = nrow(data), seconds = round(run$seconds, 3), error = signif(error, 1))
}))
write.csv(left_out, file.path(folder, "loo.csv"), row.names = FALSE)
print(left_out, row.names = FALSE)
stopifnot(table$shift < 0.2, left_out$error < 1e-6)

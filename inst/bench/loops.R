# What R's garbage collector adds to a loop over large results: the mean of its calls beside their
# median, in milliseconds.
# usage: Rscript loops.R FOLDER [DEVICE ...]    where cpu gets a tenth of the rows
library(gpubase)
folder <- commandArgs(TRUE)[[1]]
devices <- commandArgs(TRUE)[-1]
if (length(devices) == 0) devices <- c("cuda:0", "opencl:0")
set.seed(1)

# Each takes the input, and its own last result.
work <- list(
  "qr.Q(qr(x))" = gpu_accelerate(function(x, last) qr.Q(qr(x))),
  "t(x)" = function(x, last) t(x),
  "cumsum(x)" = function(x, last) cumsum(x),
  "y <- y / 2 + x" = function(x, last) last / 2 + x
)

measure <- function(name, rows, device, seconds = 3) {
  x <- gpu_eval(gpu_rnorm(c(rows, 100), device = device))
  last <- gpu_eval(work[[name]](x, x))
  gpu_memory(device, empty = TRUE)
  times <- numeric(1e4)
  count <- 0
  while (count < length(times) && (count < 30 || sum(times) < seconds)) {
    start <- gpubase:::cpp_seconds()
    last <- gpu_eval(work[[name]](x, last))
    count <- count + 1
    times[[count]] <- gpubase:::cpp_seconds() - start
  }
  ms <- 1000 * times[seq_len(count)]
  data.frame(
    work = name, rows, device, mean = signif(mean(ms), 3), median = signif(median(ms), 3),
    ratio = round(mean(ms) / median(ms), 2), peak_gb = signif(gpu_memory(device)[["peak"]] / 1e9, 2)
  )
}

cases <- expand.grid(
  name = names(work), rows = c(1e5, 1e6), device = devices, stringsAsFactors = FALSE
)
cases$rows <- cases$rows / ifelse(cases$device == "cpu", 10, 1)
table <- do.call(rbind, Map(measure, cases$name, cases$rows, cases$device))
write.csv(table, file.path(folder, "loops.csv"), row.names = FALSE)
print(table, row.names = FALSE)

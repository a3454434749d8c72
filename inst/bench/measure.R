# What the benchmarks of arrays share. All are called with: FOLDER [DEVICE ...]
library(gpubase)
folder <- commandArgs(TRUE)[[1]]
devices <- commandArgs(TRUE)[-1]
if (length(devices) == 0) devices <- c("cuda:0", "opencl:0")
set.seed(1)

# `error` compares the result with a reference. `bytes` are read or written.
measure <- function(work, sides, device, run, error, bytes = NA) {
  timed <- gpubase:::time_calls(function() {
    result <- run()
    if (is.list(result)) rapply(result, gpu_eval, "gpu_array", how = "list")
    if (isS4(result)) gpu_eval(result) else result
  })
  data.frame(
    work = work, size = paste(gpubase:::whole_number(sides), collapse = " x "), device = device,
    ms = signif(1000 * timed$seconds, 4), gb_per_s = round(bytes / timed$seconds / 1e9),
    error = signif(error(timed$result), 1)
  )
}

# Adds the best of the peers' times, if the folder has them.
write_table <- function(table, name) {
  peers <- file.path(folder, paste0(name, "-peers.csv"))
  if (file.exists(peers)) {
    best <- aggregate(cbind(peer_ms = ms) ~ work + size, read.csv(peers), min)
    rows <- match(paste(table$work, table$size), paste(best$work, best$size))
    table$peer_ms <- best$peer_ms[rows]
    table$speedup <- signif(table$peer_ms / table$ms, 3)
  }
  write.csv(table, file.path(folder, paste0(name, ".csv")), row.names = FALSE)
  print(format(table, scientific = 5, drop0trailing = TRUE), row.names = FALSE, width = 150)
  stopifnot(table$error < 1e-7)
}

list(devices = devices, measure = measure, write_table = write_table)

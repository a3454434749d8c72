# gpu_benchmark()'s work at full size on the card, beside the peers' times in the same folder.
library(gpubase)
folder <- commandArgs(TRUE)[[1]]
devices <- c("cuda:0", "opencl:0")

# The most that the device holds beyond the inputs and the result, in MB.
extra_memory <- function(workload, device, data) {
  inputs <- workload$inputs
  if (data == "resident") inputs <- lapply(inputs, gpu_array, device = device)
  gc()
  gpubase:::cpp_memory(device, TRUE)
  result <- workload$run(inputs, device)
  needed <- 8 * (sum(lengths(workload$inputs)) + if (is.list(result)) 0 else length(result))
  max(0, round((gpubase:::cpp_memory(device, FALSE)[["peak"]] - needed) / 1e6))
}

float_product <- function(workload) {
  workload$inputs <- lapply(workload$inputs, gpu_array, type = "float", device = "cpu")
  table <- gpubase:::run_workload(workload, devices, "resident")
  cbind(work = "gemm float", table, extra_mb = NA)
}

set.seed(1)
workloads <- gpubase:::benchmark_workloads(1)
table <- do.call(rbind, Map(names(workloads), workloads, f = function(work, make) {
  workload <- make()
  table <- cbind(work = work, gpubase:::run_workload(workload, devices))
  table$extra_mb <- mapply(extra_memory, list(workload), table$device, table$data)
  rbind(table, if (work == "gemm") float_product(workload))
}))

peers <- read.csv(file.path(folder, "peers.csv"))
table$peer_ms <- vapply(seq_len(nrow(table)), function(i) {
  same <- merge(table[i, c("work", "size", "data")], peers)
  is_portable <- table$device[[i]] == "opencl:0" && "clblast" %in% same$device
  times <- same$ms[(same$device == "clblast") == is_portable]
  if (length(times) > 0) min(times) else NA
}, 0)
table$speedup <- signif(table$peer_ms / table$ms, 3)
table[c("ms", "error")] <- list(signif(table$ms, 4), signif(table$error, 1))
write.csv(table, file.path(folder, "functions.csv"), row.names = FALSE)
print(table, row.names = FALSE)

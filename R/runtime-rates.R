# What the devices were measured to do, and what follows from that.

# A row for each device that passed its self-test. The CPU is last.
device_rates <- function() {
  bind_rows(lapply(cpp_rated_devices(), cpp_rates))
}

format_rates <- function(rates) {
  giga <- function(x) ifelse(x > 0, trimws(formatC(signif(x / 1e9, 2), 2, format = "fg")), "none")
  table <- rbind(
    c("", "floats", "doubles", "memory", "from R", "latency"),
    c("", "GFLOP/s", "GFLOP/s", "GB/s", "GB/s", "us"),
    cbind(
      rates$id, giga(rates$float), giga(rates$double), giga(rates$bandwidth),
      ifelse(rates$id == "cpu", "", giga(rates$transfer)), signif(1e6 * rates$latency, 2)
    )
  )
  table[, 1] <- format(table[, 1])
  table[, -1] <- apply(table[, -1], 2, format, justify = "right")
  paste(" ", apply(table, 1, paste, collapse = "  "))
}

# Sentences on the GPU with the quickest floats.
describe_uses <- function(rates, devices) {
  cpu <- rates[rates$id == "cpu", ]
  gpus <- rates[rates$id %in% devices$id[devices$kind != "cpu"], ]
  if (nrow(gpus) == 0) {
    return("No GPU can be used here, so all work runs on the CPU.")
  }
  gpu <- gpus[which.max(gpus$float), ]
  # Less than this would not make up for moving the data.
  is_quicker <- function(rate) gpu[[rate]] >= 2 * cpu[[rate]]
  times <- function(rate) paste(signif(gpu[[rate]] / cpu[[rate]], 2), "times as fast as the CPU")
  if (!any(vapply(c("float", "double", "bandwidth"), is_quicker, NA))) {
    return(paste(gpu$id, "is hardly faster than the CPU, so `device = \"cpu\"` will do as well."))
  }
  c(
    if (is_quicker("double")) {
      paste0(gpu$id, " is good for fits and large products: its doubles are ", times("double"), ".")
    } else if (gpu$double > 0) {
      paste(gpu$id, "has slow doubles, so products of doubles gain little there.")
    } else {
      paste(gpu$id, "has no doubles, so its arrays must be floats.")
    },
    if (gpu$slow_doubles && is_quicker("float")) {
      paste0(
        "Its floats are ", times("float"), ". That is good for float arrays and for posteriors, ",
        "which keep the accuracy of doubles by mixed precision."
      )
    },
    if (is_quicker("bandwidth")) {
      paste0("It reads arrays that stay on it ", times("bandwidth"), ".")
    },
    "A single pass over R's own data, such as a sum, is quickest on the CPU.",
    "`gpu_device(\"auto\")` sends each call on such data to the quicker of the two."
  )
}

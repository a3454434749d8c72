#' Report on drivers and devices
#'
#' Says which drivers and libraries were found, which are missing or broken, and what to install.
#' It also says why a device is not used, if its driver has failed the self-test that
#' [gpu_devices()] describes. It shows the rates that were measured with that test, and says what
#' this machine's GPU is good for. A card that works through CUDA is not tested through OpenCL until
#' you name that device.
#'
#' @return A list of class `gpu_sitrep` with `devices`, as from [gpu_devices()], and `findings`, a
#'   data frame of `component`, `detail` and `advice`. The advice is empty where nothing is wrong.
#'   `rates` has the `float` and `double` operations a second in a large product, the bytes a second
#'   from the device's memory (`bandwidth`) and from R's (`transfer`), the `latency` of a small call
#'   in seconds, whether the device has `slow_doubles` or none, and whether its large products use
#'   cuBLAS's `emulated_doubles`.
#' @export
#' @examples
#' gpu_sitrep()
gpu_sitrep <- function() {
  devices <- gpu_devices()
  findings <- bind_rows(cpp_findings())
  if (!any(devices$default)) {
    findings <- rbind(findings, list(
      "GPUBASE_DEVICE",
      paste(dQuote(Sys.getenv("GPUBASE_DEVICE"), FALSE), "is no usable device here"),
      "Unset it, or set it to one of the ids above."
    ))
  }
  for (i in which(!devices$double)) {
    findings <- rbind(findings, list(
      devices$id[[i]], "no double precision",
      paste(
        "It takes `gpu_array(x, type = \"float\")`, and fits models in mixed precision. It is",
        "never the default, so name it in `device`, or call `gpu_device(\"auto\")`."
      )
    ))
  }
  structure(
    list(devices = devices, findings = findings, rates = device_rates()),
    class = "gpu_sitrep"
  )
}

cat_machine <- function(devices, rates) {
  cat("gpubase ", getNamespaceVersion("gpubase"), ", R ", format(getRversion()), ", ",
    R.version$platform, "\n\nDevices (* is the default)\n",
    sep = ""
  )
  writeLines(sprintf(
    "%s %s  %s, %.1f GB",
    ifelse(devices$default, "*", " "), format(devices$id), devices$name, devices$memory / 1e9
  ))
  if (!is.null(rates)) writeLines(c("", "Measured rates", format_rates(rates)))
}

#' @export
print.gpu_sitrep <- function(x, ...) {
  cat_machine(x$devices, x$rates)
  if (!is.null(x$rates)) {
    writeLines(c("", strwrap(paste(describe_uses(x$rates, x$devices), collapse = " "))))
  }
  cat("\nDrivers and libraries\n")
  for (finding in split(x$findings, seq_len(nrow(x$findings)))) {
    has_advice <- nzchar(finding$advice)
    cat(if (has_advice) "! " else "  ", finding$component, ": ", finding$detail, "\n", sep = "")
    if (has_advice) writeLines(strwrap(finding$advice, indent = 4, exdent = 4))
  }
  invisible(x)
}

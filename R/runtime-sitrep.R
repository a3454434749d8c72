#' Report on drivers and devices
#'
#' Says which drivers and libraries were found, which are missing or broken, and what to install.
#' It also says why a device is not used, if its driver has failed the self-test that
#' [gpu_devices()] describes.
#'
#' @return A list of class `gpu_sitrep` with `devices`, as from [gpu_devices()], and `findings`, a
#'   data frame of `component`, `detail` and `advice`. The advice is empty where nothing is wrong.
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
      "It takes `gpu_array(x, type = \"float\")`, and cannot fit models."
    ))
  }
  structure(list(devices = devices, findings = findings), class = "gpu_sitrep")
}

#' @export
print.gpu_sitrep <- function(x, ...) {
  cat("gpubase ", getNamespaceVersion("gpubase"), ", R ", format(getRversion()), ", ",
    R.version$platform, "\n\nDevices (* is the default)\n",
    sep = ""
  )
  devices <- x$devices
  writeLines(sprintf(
    "%s %s  %s, %.1f GB",
    ifelse(devices$default, "*", " "), format(devices$id), devices$name, devices$memory / 1e9
  ))
  cat("\nDrivers and libraries\n")
  for (finding in split(x$findings, seq_len(nrow(x$findings)))) {
    has_advice <- nzchar(finding$advice)
    cat(if (has_advice) "! " else "  ", finding$component, ": ", finding$detail, "\n", sep = "")
    if (has_advice) writeLines(strwrap(finding$advice, indent = 4, exdent = 4))
  }
  invisible(x)
}

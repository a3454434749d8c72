# Installs the package in this folder, into the user's own library if the usual one is read-only.
library <- .libPaths()[[1]]
if (file.access(library, 2) != 0) {
  library <- path.expand(strsplit(Sys.getenv("R_LIBS_USER"), .Platform$path.sep)[[1]][[1]])
  dir.create(library, showWarnings = FALSE, recursive = TRUE)
}
message("Building gpubase into ", library, ". This takes a minute or two.")
log <- tempfile()
arguments <- c("CMD", "INSTALL", "--preclean", "--clean", "-l", shQuote(library), ".")
if (system2(file.path(R.home("bin"), "R"), arguments, stdout = log, stderr = log) != 0) {
  writeLines(readLines(log))
  quit(status = 1)
}

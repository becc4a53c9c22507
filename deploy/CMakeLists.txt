# What `cmake --install` puts where, and how CPack makes a .deb or an .rpm of it.
include(GNUInstallDirs)

# Debian's kernels refuse CAP_PERFMON alone, at their default level of perf_event_paranoid.
if(EXISTS /etc/debian_version)
  set(usual_capability CAP_SYS_ADMIN)
else()
  set(usual_capability CAP_PERFMON)
endif()
set(IBS_CAPABILITY ${usual_capability} CACHE STRING "The capability that the systemd unit grants")
set(IBS_UNIT_FOLDER lib/systemd/system CACHE STRING "Where systemd units go")
set(IBS_MAINTAINER "ibs_exporter maintainers <maintainers@ibs-exporter.example>"
  CACHE STRING "Whom the packages name")
set(IBS_CONFIG_FILE ${CMAKE_INSTALL_FULL_SYSCONFDIR}/ibs_exporter/ibs_exporter.yaml)
set(share ${CMAKE_INSTALL_DATADIR}/ibs_exporter)
set(doc ${CMAKE_INSTALL_DATADIR}/doc/ibs-exporter)

function(install_compressed file folder)
  get_filename_component(name ${file} NAME)
  configure_file(${file} ${name} COPYONLY)
  execute_process(COMMAND gzip -9nf ${name} WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name}.gz DESTINATION ${folder})
endfunction()

configure_file(systemd/ibs_exporter.service.in ibs_exporter.service @ONLY)
string(TIMESTAMP today "%a, %d %b %Y %H:%M:%S +0000" UTC)
file(WRITE ${PROJECT_BINARY_DIR}/changelog "ibs-exporter (${PROJECT_VERSION}) unstable; urgency=medium

  * Built from the source of this version.

 -- ${IBS_MAINTAINER}  ${today}\n")

install(TARGETS ibs_exporter)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/ibs_exporter.service systemd/ibs_exporter.socket
  DESTINATION ${IBS_UNIT_FOLDER})
install(FILES systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME ibs_exporter.conf)
install(FILES systemd/modules-load.conf DESTINATION lib/modules-load.d RENAME ibs_exporter.conf)
install(FILES package/completion.bash RENAME ibs_exporter
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(DIRECTORY ../proto/ibs DESTINATION ${share}/proto)
install(FILES ../config/ibs_exporter.yaml ../config/web.yaml systemd/no-detail.conf
  prometheus/rules.yaml grafana/dashboard.json ../demo/modelled.perf.data ../demo/story.ibs
  ../demo/morning.ibs DESTINATION ${share})
install(DIRECTORY sql DESTINATION ${share})
install(DIRECTORY ../docs/ DESTINATION ${doc})
install_compressed(package/ibs_exporter.1 ${CMAKE_INSTALL_MANDIR}/man1)
install_compressed(${PROJECT_BINARY_DIR}/changelog ${doc})
install(CODE "if(NOT EXISTS \"\$ENV{DESTDIR}${IBS_CONFIG_FILE}\")
  file(INSTALL \"${PROJECT_SOURCE_DIR}/config/ibs_exporter.yaml\"
    DESTINATION \"${CMAKE_INSTALL_FULL_SYSCONFDIR}/ibs_exporter\")
endif()")

set(CPACK_PACKAGE_NAME ibs-exporter)
set(CPACK_PACKAGE_CONTACT ${IBS_MAINTAINER})
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "memory telemetry from AMD Instruction-Based Sampling")
set(CPACK_PACKAGE_DESCRIPTION "An always-on agent that says whether memory is slow, which NUMA node reads
from which, and which pod and which code pays. It serves Prometheus, OTLP
and gRPC.")
set(CPACK_SET_DESTDIR ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/conffiles "${IBS_CONFIG_FILE}\n")
set(scripts ${CMAKE_CURRENT_SOURCE_DIR}/package)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS
  "libcurl4, libncursesw6, libsystemd0,  systemd | systemd-sysusers")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libpfm4)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_BINARY_DIR}/conffiles ${scripts}/postinst
  ${scripts}/prerm ${scripts}/postrm)

set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
set(CPACK_RPM_PACKAGE_DESCRIPTION ${CPACK_PACKAGE_DESCRIPTION})
set(CPACK_RPM_PACKAGE_RELOCATABLE OFF)
set(CPACK_RPM_PACKAGE_REQUIRES "libcurl, ncurses-libs")
set(CPACK_RPM_PACKAGE_REQUIRES_POST systemd)
set(CPACK_RPM_POST_INSTALL_SCRIPT_FILE ${scripts}/rpm-post)
set(CPACK_RPM_PRE_UNINSTALL_SCRIPT_FILE ${scripts}/rpm-preun)
set(CPACK_RPM_USER_FILELIST "%config(noreplace) ${IBS_CONFIG_FILE}")
set(CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION /usr/lib/systemd /usr/lib/systemd/system
  /usr/lib/sysusers.d /usr/lib/modules-load.d /usr/share/man /usr/share/man/man1
  /usr/share/bash-completion /usr/share/bash-completion/completions)
include(CPack)

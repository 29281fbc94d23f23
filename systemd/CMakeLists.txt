# systemd and udev look in lib/ itself, whatever the platform's folder for libraries is.
install(FILES 70-trinity-cuse.rules DESTINATION lib/udev/rules.d)
install(FILES trinity-cuse.sysusers DESTINATION lib/sysusers.d RENAME trinity-cuse.conf)
install(CODE "
  set(bin_dir \"${CMAKE_INSTALL_BINDIR}\")
  set(etc_dir \"${CMAKE_INSTALL_SYSCONFDIR}\")
  set(default_settings \"${CMAKE_CURRENT_SOURCE_DIR}/trinity-cuse.ini\")")
install(SCRIPT InstallUnit.cmake)

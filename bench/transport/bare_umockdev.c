/* umockdev-wrapper bare_umockdev COMMAND...: answers GET_VERSION on /dev/triv2-0 through umockdev.
 */
#include <umockdev.h>

static gboolean on_ioctl(UMockdevIoctlBase* handler, UMockdevIoctlClient* client, gpointer unused) {
  (void)handler, (void)unused;
  guint32 version = 0x03020000;
  g_autoptr(UMockdevIoctlData) word =
      umockdev_ioctl_data_resolve(umockdev_ioctl_client_get_arg(client), 0, sizeof version, NULL);
  umockdev_ioctl_data_update(word, 0, (guint8*)&version, sizeof version);
  umockdev_ioctl_client_complete(client, 0, 0);
  return TRUE;
}

int main(int argc, char** argv) {
  g_autoptr(UMockdevTestbed) testbed = umockdev_testbed_new();
  g_autoptr(UMockdevIoctlBase) handler = umockdev_ioctl_base_new();
  g_signal_connect_data(handler, "handle-ioctl", G_CALLBACK(on_ioctl), NULL, NULL,
                        G_CONNECT_DEFAULT);
  const char* device =
      "P: /devices/triv2-0\nN: triv2-0\nE: SUBSYSTEM=misc\nE: DEVNAME=/dev/triv2-0\n";
  gint status = 1;
  if (argc > 1 && umockdev_testbed_add_from_string(testbed, device, NULL) &&
      umockdev_testbed_attach_ioctl(testbed, "/dev/triv2-0", handler, NULL)) {
    g_spawn_sync(NULL, argv + 1, NULL, G_SPAWN_DEFAULT, NULL, NULL, NULL, NULL, &status, NULL);
  }
  return status != 0;
}
